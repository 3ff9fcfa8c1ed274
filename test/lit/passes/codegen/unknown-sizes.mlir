// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-fuse --nn-plan-memory --nn-emit-loops

!t = tensor<?xi64, #nn.dims<n>>
func.func @main() -> !t {
  // expected-error@+1 {{no input or earlier op defines the size n}}
  %0 = nn.iota : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32, #nn.dims<2 * n>>
// expected-error@+1 {{no input or earlier op defines the size n}}
func.func @main(%x: !t) -> !t {
  %0 = nn.neg %x : !t
  return %0 : !t
}
