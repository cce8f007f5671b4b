/* What is found among smaller ops. Each gives whether it has replaced the node. */
#pragma once

#include "program/model/editor.h"

bool wk_match_norm(wk_editor *e, wk_graph_node *node);
bool wk_match_rotary(wk_editor *e, wk_graph_node *node);
bool wk_match_attention(wk_editor *e, wk_graph_node *node);
