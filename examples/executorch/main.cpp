// Runs a lowered model of one float32 matrix, and prints its result: run_pte MODEL.pte ROW...
// Nothing here names wick. Linking wick::executorch is all that it takes.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <cstdio>
#include <sstream>
#include <vector>

using executorch::extension::from_blob;
using executorch::extension::Module;

int main(int argc, char **argv) {
  std::vector<float> values;
  int rows = argc - 2;
  for (int row = 0; row < rows; row++) {
    std::istringstream numbers(argv[2 + row]);
    for (float number = 0; numbers >> number;)
      values.push_back(number);
  }
  if (values.empty() || values.size() % rows != 0) {
    std::fprintf(stderr, "usage: %s MODEL.pte ROW..., with rows of one length as in \"1 2 3\"\n",
                 argv[0]);
    return 2;
  }

  Module model(argv[1], Module::LoadMode::Mmap);
  auto results =
      model.forward(from_blob(values.data(), {rows, static_cast<int>(values.size()) / rows}));
  if (!results.ok()) return 1; // the log has said why

  const auto &result = results->front().toTensor();
  for (ssize_t i = 0; i < result.numel(); i++)
    std::printf("%g%c", result.const_data_ptr<float>()[i], (i + 1) % result.size(1) ? ' ' : '\n');
}
