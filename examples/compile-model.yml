# A GitHub Actions workflow that compiles a model, checks it and keeps the
# libraries. Copy it to .github/workflows, and set the two variables.
name: Compile the model
on: [push, pull_request]

env:
  MODEL: model.onnx
  # Where you keep the wheel that `./dev package` builds: a path, a pattern or a URL.
  WHEEL: tools/onnx_compile-*.whl

jobs:
  compile:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: |
          # shellcheck disable=SC2086
          pip install $WHEEL onnx onnxruntime
      - run: onnx-compile "$MODEL" --check
      # The machine that runs the model is rarely this one, so name the CPUs.
      - run: |
          mkdir -p out/x86_64 out/aarch64
          onnx-compile "$MODEL" -o out/x86_64/libnet.so --name net --report out/report.json \
            --cpu x86-64-v2,x86-64-v3,x86-64-v4,x86-64-v4-vnni
          onnx-compile "$MODEL" -o out/aarch64/libnet.so --name net \
            --target aarch64-linux-gnu --cpu armv8-a,armv8-a-dotprod,armv8-a-i8mm
      - run: python -m onnx_compile verify "$MODEL" out/x86_64/libnet.so --reproducer out/mismatch
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: model
          path: out
