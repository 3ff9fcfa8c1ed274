// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-choose-schedules=cpu=x86-64-v3 | FileCheck %s
// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-choose-schedules=cpu=x86-64-v4 | FileCheck %s --check-prefix=AVX512
// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-choose-schedules="cpu=x86-64-v3 plain" | FileCheck %s --check-prefix=PLAIN
// RUN: not onnx-opt %s --split-input-file --nn-choose-schedules=cpu=z80 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: error: unknown CPU 'z80'

!m = tensor<64x64xf32>
!x = tensor<1x8x8x16xf32>
!w = tensor<4x4x16x16xf32>
!i = tensor<2xi64>
!u = tensor<2x64xf32>
!column = tensor<64x1xf32>
!taps = tensor<3x3x16x16xf32>
!planar = tensor<1x16x8x8xf32>
!cube = tensor<2x8x8xf32>
!keys = tensor<2x8xi64>
!flags = tensor<1x8xi1>
// CHECK-LABEL: func @pointwise_ops_take_loops
// CHECK: #nn.schedule<loops, lanes = 8,
// AVX512-LABEL: func @pointwise_ops_take_loops
// AVX512: #nn.schedule<loops, lanes = 16,
// PLAIN-LABEL: func @pointwise_ops_take_loops
// PLAIN: #nn.schedule<loops, lanes = 1,
func.func @pointwise_ops_take_loops(%in: !m) {
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.neg %a : !m
    nn.yield %0 : !m
  }
  return
}

// CHECK-LABEL: func @doubles_have_half_the_lanes
// CHECK: #nn.schedule<loops, lanes = 4,
func.func @doubles_have_half_the_lanes(%in: tensor<64xf64>) {
  %k = nn.kernel(%in) : (tensor<64xf64>) -> tensor<64xf64> {
  ^bb0(%a: tensor<64xf64>):
    %0 = nn.neg %a : tensor<64xf64>
    nn.yield %0 : tensor<64xf64>
  }
  return
}

// CHECK-LABEL: func @a_transpose_takes_blocks
// CHECK: #nn.schedule<transposition,
// PLAIN-LABEL: func @a_transpose_takes_blocks
// PLAIN: #nn.schedule<loops, lanes = 1,
func.func @a_transpose_takes_blocks(%in: !m) {
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.transpose %a [1, 0] : !m
    nn.yield %0 : !m
  }
  return
}

// CHECK-LABEL: func @a_reduction_of_rows
// CHECK: #nn.schedule<rows,
func.func @a_reduction_of_rows(%in: !m) {
  %k = nn.kernel(%in) : (!m) -> !column {
  ^bb0(%a: !m):
    %0 = nn.reduce sum %a [1] : !m
    nn.yield %0 : !column
  }
  return
}

// CHECK-LABEL: func @a_reduction_of_columns
// CHECK: #nn.schedule<loops,
func.func @a_reduction_of_columns(%in: !m) {
  %k = nn.kernel(%in) : (!m) -> tensor<1x64xf32> {
  ^bb0(%a: !m):
    %0 = nn.reduce sum %a [0] : !m
    nn.yield %0 : tensor<1x64xf32>
  }
  return
}

// CHECK-LABEL: func @a_tile_fills_the_registers
// CHECK: #nn.schedule<tiles, lanes = 8, rows = 6, vectors = 2,
// AVX512-LABEL: func @a_tile_fills_the_registers
// AVX512: #nn.schedule<tiles, lanes = 16, rows = 6, vectors = 4,
// PLAIN-LABEL: func @a_tile_fills_the_registers
// PLAIN: #nn.schedule<loops, lanes = 1,
func.func @a_tile_fills_the_registers(%in: !m) {
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    nn.yield %0 : !m
  }
  return
}

// CHECK-LABEL: func @one_column_is_narrow
// CHECK: #nn.schedule<narrow,
func.func @one_column_is_narrow(%in0: !m, %in1: !column) {
  %k = nn.kernel(%in0, %in1) : (!m, !column) -> !column {
  ^bb0(%a: !m, %b: !column):
    %0 = nn.matmul %a, %b : !m, !column
    nn.yield %0 : !column
  }
  return
}

// CHECK-LABEL: func @a_convolution_takes_tiles
// CHECK: #nn.schedule<tiles,
func.func @a_convolution_takes_tiles(%in0: !x, %in1: !taps) {
  %k = nn.kernel(%in0, %in1) : (!x, !taps) -> !x {
  ^bb0(%a: !x, %w: !taps):
    %0 = nn.conv %a, %w strides [1, 1] dilations [1, 1] pads <1, 1> : !x, !taps to !x
    nn.yield %0 : !x
  }
  return
}

// CHECK-LABEL: func @scattered_channels_fall_back_to_loops
// CHECK: #nn.schedule<loops,
func.func @scattered_channels_fall_back_to_loops(%in0: !planar, %in1: !taps) {
  %k = nn.kernel(%in0, %in1) : (!planar, !taps) -> !x {
  ^bb0(%a: !planar, %w: !taps):
    %0 = nn.transpose %a [0, 2, 3, 1] : !planar
    %1 = nn.conv %0, %w strides [1, 1] dilations [1, 1] pads <1, 1> : !x, !taps to !x
    nn.yield %1 : !x
  }
  return
}

// CHECK-LABEL: func @a_depthwise_convolution_is_a_stencil
// CHECK: #nn.schedule<stencil,
func.func @a_depthwise_convolution_is_a_stencil(%in0: !x, %in1: tensor<3x3x1x16xf32>) {
  %k = nn.kernel(%in0, %in1) : (!x, tensor<3x3x1x16xf32>) -> !x {
  ^bb0(%a: !x, %w: tensor<3x3x1x16xf32>):
    %0 = nn.conv %a, %w strides [1, 1] dilations [1, 1] pads <1, 1> {groups = 16} : !x, tensor<3x3x1x16xf32> to !x
    nn.yield %0 : !x
  }
  return
}

// CHECK-LABEL: func @a_pool_is_a_stencil
// CHECK: #nn.schedule<stencil,
func.func @a_pool_is_a_stencil(%in: !x) {
  %k = nn.kernel(%in) : (!x) -> !x {
  ^bb0(%a: !x):
    %0 = nn.pool max %a window [3, 3] strides [1, 1] dilations [1, 1] pads <1, 1> : !x to !x
    nn.yield %0 : !x
  }
  return
}

// CHECK-LABEL: func @winograd
// CHECK: #nn.schedule<winograd,
func.func @winograd(%in0: !x, %in1: !w) {
  %k = nn.kernel(%in0, %in1) : (!x, !w) -> !x {
  ^bb0(%a: !x, %w: !w):
    %0 = nn.winograd %a, %w pads <1, 1> : !x, !w to !x
    nn.yield %0 : !x
  }
  return
}

// CHECK-LABEL: func @attention
// CHECK: #nn.schedule<attention,
func.func @attention(%in: !m) {
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.attention %a, %a, %a {scale = 1.0} : !m, !m, !m
    nn.yield %0 : !m
  }
  return
}

// CHECK-LABEL: func @scan
// CHECK: #nn.schedule<scan,
// PLAIN-LABEL: func @scan
// PLAIN: #nn.schedule<scan, lanes = 1,
func.func @scan(%in: !cube) {
  %k = nn.kernel(%in) : (!cube) -> !cube {
  ^bb0(%a: !cube):
    %0 = nn.scan sum %a : !cube
    nn.yield %0 : !cube
  }
  return
}

// CHECK-LABEL: func @scatter
// CHECK: #nn.schedule<scatter,
func.func @scatter(%in0: !m, %in1: !i, %in2: !u) {
  %k = nn.kernel(%in0, %in1, %in2) : (!m, !i, !u) -> !m {
  ^bb0(%a: !m, %i: !i, %u: !u):
    %0 = nn.scatter %u into %a[%i] : !u into !m, !i
    nn.yield %0 : !m
  }
  return
}

// CHECK-LABEL: func @sort
// CHECK: #nn.schedule<sort,
func.func @sort(%in: !keys) {
  %k = nn.kernel(%in) : (!keys) -> !keys {
  ^bb0(%a: !keys):
    %0 = nn.sort %a : !keys to !keys
    nn.yield %0 : !keys
  }
  return
}

// CHECK-LABEL: func @suppress
// CHECK: #nn.schedule<suppress,
func.func @suppress(%in0: tensor<1x8x4xf32>, %in1: !flags, %in2: tensor<f32>, %in3: tensor<i64>) {
  %k = nn.kernel(%in0, %in1, %in2, %in3) : (tensor<1x8x4xf32>, !flags, tensor<f32>, tensor<i64>) -> !flags {
  ^bb0(%a: tensor<1x8x4xf32>, %b: !flags, %c: tensor<f32>, %d: tensor<i64>):
    %0 = nn.suppress %a, %b, %c, %d : (tensor<1x8x4xf32>, !flags, tensor<f32>, tensor<i64>) -> !flags
    nn.yield %0 : !flags
  }
  return
}

// CHECK-LABEL: func @a_given_schedule_is_kept
// CHECK: #nn.schedule<loops, lanes = 2, grain = 6>
// PLAIN-LABEL: func @a_given_schedule_is_kept
// PLAIN: #nn.schedule<loops, lanes = 2, grain = 6>
func.func @a_given_schedule_is_kept(%in: !m) {
  %k = nn.kernel(%in) {schedule = #nn.schedule<loops, lanes = 2, grain = 6>} : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    nn.yield %0 : !m
  }
  return
}

// -----

!m = tensor<64x64xf32>
func.func @nothing_to_transpose(%in: !m) {
  // expected-error @+1 {{cannot have the emitter 'transposition': its operands have no other contiguous axis}}
  %k = nn.kernel(%in) {schedule = #nn.schedule<transposition, lanes = 8, block = 64>} : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.neg %a : !m
    nn.yield %0 : !m
  }
  return
}

// -----

!m = tensor<64x64xf32>
func.func @many_columns(%in: !m) {
  // expected-error @+1 {{cannot have the emitter 'narrow': its columns are many}}
  %k = nn.kernel(%in) {schedule = #nn.schedule<narrow, lanes = 8, rows = 4, grain = 1>} : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    nn.yield %0 : !m
  }
  return
}

// -----

!x = tensor<1x8x8x16xf32>
!taps = tensor<3x3x16x16xf32>
!planar = tensor<1x16x8x8xf32>
func.func @scattered_channels(%in0: !planar, %in1: !taps) {
  // expected-error @+1 {{cannot have the emitter 'tiles': its input's channels are not contiguous}}
  %k = nn.kernel(%in0, %in1) {schedule = #nn.schedule<tiles, lanes = 8, rows = 4, vectors = 2, block = 1, grain = 1>} : (!planar, !taps) -> !x {
  ^bb0(%a: !planar, %w: !taps):
    %0 = nn.transpose %a [0, 2, 3, 1] : !planar
    %1 = nn.conv %0, %w strides [1, 1] dilations [1, 1] pads <1, 1> : !x, !taps to !x
    nn.yield %1 : !x
  }
  return
}

// -----

!line = tensor<1x?x8xf32, #nn.dims<n>>
func.func @a_long_window(%in: !line) {
  // expected-error @+1 {{cannot have the emitter 'stencil': a row of its window is too long}}
  %k = nn.kernel(%in) {schedule = #nn.schedule<stencil, lanes = 8, rows = 4, grain = 64>} : (!line) -> !line {
  ^bb0(%a: !line):
    %0 = nn.pool max %a window [33] strides [1] dilations [1] pads <16> : !line to !line
    nn.yield %0 : !line
  }
  return
}

// -----

!line = tensor<1x?x8xf32, #nn.dims<n>>
func.func @results_for_an_empty_input(%in: !line) {
  // expected-error @+1 {{cannot have the emitter 'stencil': a window may have nothing but padding}}
  %k = nn.kernel(%in) {schedule = #nn.schedule<stencil, lanes = 8, rows = 4, grain = 64>} : (!line) -> tensor<1x?x8xf32, #nn.dims<n + 2>> {
  ^bb0(%a: !line):
    %0 = nn.pool sum %a window [3] strides [1] dilations [1] pads <2> : !line to tensor<1x?x8xf32, #nn.dims<n + 2>>
    nn.yield %0 : tensor<1x?x8xf32, #nn.dims<n + 2>>
  }
  return
}

// -----

!x = tensor<1x8x8x16xf32>
!w = tensor<4x4x16x16xf32>
func.func @a_ragged_depth(%in0: !x, %in1: !w) {
  // expected-error @+1 {{cannot have the emitter 'winograd': its depth does not divide the channels}}
  %k = nn.kernel(%in0, %in1) {schedule = #nn.schedule<winograd, lanes = 8, rows = 4, vectors = 2, depth = 5, block = 1>} : (!x, !w) -> !x {
  ^bb0(%a: !x, %w: !w):
    %0 = nn.winograd %a, %w pads <1, 1> : !x, !w to !x
    nn.yield %0 : !x
  }
  return
}
