
CUmodule link_and_load(std::vector<std::string> files, JitOptions jit) {
  CUlinkState link;
  CHECK(cuLinkCreate(jit.count, jit.keys, jit.values, &link));
  for (std::string& file : files) {
    const CUjitInputType type = file.compare(0, 4, "\177ELF") == 0 ? CU_JIT_INPUT_CUBIN : CU_JIT_INPUT_PTX;
    CHECK(cuLinkAddData(link, type, &file[0], file.size() + 1, "input", 0, nullptr, nullptr));
  }
  void* linked;
  size_t size;
  CUmodule module;
  CHECK(cuLinkComplete(link, &linked, &size));
  CHECK(cuModuleLoadData(&module, linked));
  return module;
}
