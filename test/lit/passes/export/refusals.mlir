// RUN: onnx-opt %s --nn-to-linalg --split-input-file --verify-diagnostics

func.func @a_random_draw() {
  // expected-error @+1 {{'nn.bind_key' cannot be exported to linalg: random draws need}}
  nn.bind_key "key" stream 0
  return
}

// -----

func.func @a_random_draw_in_a_loop() {
  nn.loop() ["i"] from <0> while <less(data(i), 3)> : () -> () {
    // expected-error @+1 {{'nn.bind_key' cannot be exported}}
    nn.bind_key "key" stream 0
    nn.exit() <data(key)>
  }
  return
}

// -----

func.func @a_kernel(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{'nn.kernel' cannot be exported to linalg; export the IR before fusion}}
  %0 = nn.kernel(%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%a: tensor<4xf32>):
    %1 = nn.neg %a : tensor<4xf32>
    nn.yield %1 : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}

// -----

func.func @an_op_of_another_dialect() {
  // expected-error @+1 {{'arith.constant' cannot be exported to linalg: it is not an op of the graph}}
  %0 = arith.constant 1 : index
  return
}

// -----

// expected-error @+1 {{only a graph on tensors can be exported to linalg}}
func.func private @a_declaration(f32) -> f32

// -----

// expected-error @+1 {{'memref.global' cannot be exported to linalg}}
memref.global "private" @a_global : memref<4xf32>

// -----

func.func @an_unknown_size() -> tensor<?xi64, #nn.dims<n>> {
  // expected-error @+1 {{no input or earlier op defines the size n}}
  %0 = nn.iota : tensor<?xi64, #nn.dims<n>>
  return %0 : tensor<?xi64, #nn.dims<n>>
}
