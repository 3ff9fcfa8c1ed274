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
          pip install $WHEEL onnx onnxruntime wasmtime
      - run: onnx-compile "$MODEL" --check
      # The machine that runs the model is rarely this one, so name the CPUs.
      - run: |
          build() {
            mkdir -p "out/$1"
            onnx-compile "$MODEL" --target "$1" -o "out/$1/$2" --cpu "$3" --name net \
              --report "out/$1/report.json"
          }
          x86="x86-64-v2,x86-64-v3,x86-64-v4,x86-64-v4-vnni"
          arm="armv8-a,armv8-a-dotprod,armv8-a-i8mm"
          build x86_64-linux-gnu libnet.so "$x86"
          build x86_64-linux-musl libnet.so "$x86"
          build aarch64-linux-gnu libnet.so "$arm"
          build aarch64-linux-musl libnet.so "$arm"
          build x86_64-windows net.dll "$x86"
          build wasm32 net.wasm wasm-simd,wasm-relaxed-simd
      - run: |
          for library in out/x86_64-linux-gnu/libnet.so out/wasm32/net.wasm; do
            python -m onnx_compile verify "$MODEL" "$library" --reproducer out/mismatch
          done
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: model
          path: out
