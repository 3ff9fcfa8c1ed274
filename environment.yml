# Everything that builds and tests the project on linux-64.
channels: [conda-forge]
dependencies:
  # Compiler infrastructure
  - mlir=21.1.8
  - llvmdev=21.1.8
  - llvm-tools=21.1.8
  - lld=21.1.8
  - libonnx=1.22
  - libprotobuf
  - re2
  - libutf8proc
  - zlib
  - zstd
  - libxml2-devel
  # Build
  - clangxx=21.1.8
  - sysroot_linux-64=2.28
  - sysroot_linux-aarch64=2.28
  - onnxruntime-cpp=1.24.*=*cpu # Only its headers are used, by the plugin.
  - patchelf
  - cmake>=3.29
  - ninja
  - ccache
  # Python package
  - python=3.11
  - numpy
  - ml_dtypes
  - pip
  - wheel
  - auditwheel
  # Tests and checks
  - gtest
  - lit
  - pytest
  - pytest-xdist
  - huggingface_hub
  - distributed
  - qemu-execve-aarch64
  - nodejs>=22
  - make
  - actionlint
  - compiler-rt=21.1.8
  - clang-tools=21.1.8
  - ruff
  - mypy
  # The references, which conda-forge has only in older versions
  - pip:
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - wasmtime
      # What trains and converts the classic models of the tests
      - lightgbm==4.7.0
      - onnxmltools==1.16.0
      - pandas==3.1.2
      - scikit-learn==1.9.1
      - skl2onnx==1.20.0
      - xgboost-cpu==3.2.0
