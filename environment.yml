# The toolchain and libraries that ./dev installs where micromamba, mamba or conda exists.
# ./dev adds GoogleTest afterward, because antlr-cpp-runtime overwrites its headers with broken ones.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=14.3
  - cmake=4.1
  - ninja=1.13
  - ccache=4.11
  - antlr=4.13.1
  - antlr-cpp-runtime=4.13.1
  - cli11=2.5
  - fmt=11.2
  - nlohmann_json=3.12
  - tomlplusplus=3.3
  - mpfr=4.2
  - cuda-version=13.0
  - cuda-cudart-dev=13.0
  - cuda-nvcc-tools=13.0
