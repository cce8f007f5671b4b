/* The commands that have files of their own. Each takes the arguments after its name. */
#pragma once

enum { SUCCESS, FAILURE, MISUSE };

int selftest(int count, char **arguments);
