// RUN: onnx-opt %s --split-input-file --verify-diagnostics

func.func @slope_length(%x: tensor<2x3xf32>, %s: tensor<2xf32>) {
  // expected-error @+1 {{one slope for each position}}
  %0 = nn.prelu %x, %s axis = 1 : tensor<2x3xf32>, tensor<2xf32>
  return
}

// -----

func.func @broadcast_of_a_long_axis(%x: tensor<2xf32>) {
  // expected-error @+1 {{can only repeat an axis of size 1}}
  %0 = nn.broadcast %x : tensor<2xf32> to tensor<4xf32>
  return
}

// -----

func.func @reshape_count(%x: tensor<6xf32>) {
  // expected-error @+1 {{cannot change the number of elements}}
  %0 = nn.reshape %x : tensor<6xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @slice_bounds(%x: tensor<6xf32>) {
  // expected-error @+1 {{reads outside its input}}
  %0 = nn.slice %x from <2> step <2> : tensor<6xf32> to tensor<3xf32>
  return
}

// -----

// expected-error @+1 {{the IR has format version 99}}
module attributes {nn.version = 99} {}

// -----

func.func @call_names(%x: tensor<2xf32>) {
  // expected-error @+1 {{a name for each operand and each result}}
  nn.call "my.Op" opset 1 (%x) {} binds [] names [""] to [] : (tensor<2xf32>) -> ()
  return
}

// -----

func.func @call_parameter() {
  // expected-error @+1 {{cannot pass on the parameter "k"}}
  nn.call "my.Op" opset 1 () {k = 1 : i8} binds [] names [] to [] : () -> ()
  return
}

// -----

func.func @call_symbol_in_a_formula() {
  // expected-error @+1 {{each symbol to stand for whole sizes}}
  %0 = nn.call "my.Op" opset 1 () {} binds ["n"] names [] to ["y"]
      : () -> tensor<?x?xf32, #nn.dims<max(data(n), 0), 2 * data(n)>>
  return
}

// -----

func.func @call_symbol_of_no_size() {
  // expected-error @+1 {{each symbol to stand for whole sizes}}
  %0 = nn.call "my.Op" opset 1 () {} binds ["n"] names [] to ["y"] : () -> tensor<2xf32>
  return
}

// -----

func.func @short_blocks(%x: tensor<1x32xf32>, %c: tensor<1x4x16xi32>, %s: tensor<1x4x16xf32>) {
  // expected-error @+1 {{blocks of a multiple of 16 rows}}
  %0 = nn.block_matmul %x, %c, %s, %s bits = 4
      : tensor<1x32xf32>, tensor<1x4x16xi32>, tensor<1x4x16xf32>, tensor<1x4x16xf32> to tensor<1x16xf32>
  return
}

// -----

func.func @too_few_panels(%x: tensor<1x32xf32>, %c: tensor<1x4x16xi32>, %s: tensor<1x1x16xf32>) {
  // expected-error @+1 {{in panels of 16 columns}}
  %0 = nn.block_matmul %x, %c, %s, %s bits = 4
      : tensor<1x32xf32>, tensor<1x4x16xi32>, tensor<1x1x16xf32>, tensor<1x1x16xf32> to tensor<1x17xf32>
  return
}

// -----

!m = tensor<4x4xf32>
func.func @no_room_for_the_peak(%x: !m, %r: tensor<4xi64>) {
  // expected-error @+1 {{[batch..., m, parts, e + 2]}}
  %0 = nn.partial_attention %x, %x, %x from %r to %r {scale = 1.0}
      : (!m, !m, !m, tensor<4xi64>, tensor<4xi64>) -> tensor<4x1x5xf32>
  return
}

// -----

!m = tensor<4x4xf32>
func.func @perhaps_no_parts(%x: !m, %r: tensor<4xi64>) {
  // expected-error @+1 {{at least one part}}
  %0 = nn.partial_attention %x, %x, %x from %r to %r {scale = 1.0}
      : (!m, !m, !m, tensor<4xi64>, tensor<4xi64>) -> tensor<4x?x6xf32, #nn.dims<n>>
  return
}

// -----

func.func @rows_are_lost(%x: tensor<2x4xf32>) {
  // expected-error @+1 {{must keep all rows unless it has starts}}
  %0 = nn.append %x, %x axis = 1 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
  return
}

// -----

func.func @starts_for_other_samples(%x: tensor<2x4xf32>, %s: tensor<3xi64>) {
  // expected-error @+1 {{a start and a drop for each sample}}
  %0 = nn.append %x, %x at %s axis = 1
      : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<3xi64>) -> tensor<2x7xf32>
  return
}
