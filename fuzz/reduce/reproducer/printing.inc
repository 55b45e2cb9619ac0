
// The GPU drops what does not fit in printf's buffer.
void make_room_to_print(size_t bytes) {
  if (cuCtxSetLimit != nullptr) CHECK(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, bytes));
}

// Catches what the kernel prints.
struct Printed {
  FILE* file = std::tmpfile();
  int terminal = dup(STDOUT_FILENO);

  Printed() { dup2(fileno(file), STDOUT_FILENO); }

  // Warps may print in any order.
  static std::vector<std::string> sorted_lines(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    std::sort(lines.begin(), lines.end());
    return lines;
  }

  bool differs_from(const std::string& expected) {
    std::fflush(stdout);
    dup2(terminal, STDOUT_FILENO);
    std::rewind(file);
    std::string actual;
    for (int c; (c = std::fgetc(file)) != EOF;) actual += static_cast<char>(c);
    if (sorted_lines(actual) == sorted_lines(expected)) return false;
    std::printf("expected to print:\n%s\nprinted:\n%s\n", expected.c_str(), actual.c_str());
    return true;
  }
};
