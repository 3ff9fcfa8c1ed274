// RUN: onnx-opt %s --nn-to-linalg | FileCheck %s --implicit-check-not=nn.
// RUN: onnx-opt %s --nn-to-linalg | onnx-opt | mlir-opt -o /dev/null

!rows = tensor<?x4xf32, #nn.dims<n>>

// CHECK-LABEL: func @sizes_stay_dynamic_and_must_agree
// CHECK-SAME:    tensor<?x4xf32> {ml_program.identifier = "x"}
// CHECK:         cf.assert %{{.*}}, "axis 0 of input 'y' must have the size n"
// CHECK:         tensor.empty(%{{.*}}) : tensor<?x4xf32>
// CHECK:         linalg.generic
// CHECK:           arith.addf
func.func @sizes_stay_dynamic_and_must_agree(%x: !rows {nn.name = "x"}, %y: !rows {nn.name = "y"}) -> !rows {
  %0 = nn.add %x, %y : !rows
  return %0 : !rows
}

// CHECK-LABEL: func @signs_move_from_types_to_ops
// CHECK-SAME:    tensor<3xi8>
// CHECK:         arith.maxui
func.func @signs_move_from_types_to_ops(%x: tensor<3xui8>, %y: tensor<3xui8>) -> tensor<3xui8> {
  %0 = nn.max %x, %y : tensor<3xui8>
  return %0 : tensor<3xui8>
}

// CHECK-LABEL: func @constants_keep_their_bits
// CHECK:         dense<[-1, 2]> : tensor<2xi8>
// CHECK:         dense<56> : tensor<2xi8>
// CHECK:         dense<[true, false, false]>
func.func @constants_keep_their_bits() -> (tensor<2xui8>, tensor<2xf8E4M3FN>, tensor<3xi1>) {
  %0 = nn.constant dense<[255, 2]> : tensor<2xui8>
  %1 = nn.constant dense<1.0> : tensor<2xf8E4M3FN>
  %2 = nn.constant dense<[true, false, false]> : tensor<3xi1>
  return %0, %1, %2 : tensor<2xui8>, tensor<2xf8E4M3FN>, tensor<3xi1>
}

// CHECK-LABEL: func @a_broadcast_is_an_indexing_map
// CHECK:         linalg.generic {{.*}} : tensor<?x4xf32>, tensor<1x4xf32>)
// CHECK-NOT:     linalg.generic
func.func @a_broadcast_is_an_indexing_map(%x: !rows, %bias: tensor<1x4xf32>) -> !rows {
  %0 = nn.broadcast %bias : tensor<1x4xf32> to !rows
  %1 = nn.mul %x, %0 : !rows
  return %1 : !rows
}

// CHECK-LABEL: func @a_reshape_merges_and_splits
// CHECK:         tensor.collapse_shape {{.*}} into tensor<?xf32>
// CHECK:         tensor.expand_shape {{.*}} into tensor<?x2xf32>
func.func @a_reshape_merges_and_splits(%x: !rows) -> tensor<?x2xf32, #nn.dims<2 * n>> {
  %0 = nn.reshape %x : !rows to tensor<?x2xf32, #nn.dims<2 * n>>
  return %0 : tensor<?x2xf32, #nn.dims<2 * n>>
}

// CHECK-LABEL: func @a_product_is_named
// CHECK:         linalg.fill
// CHECK:         linalg.matmul
func.func @a_product_is_named(%x: !rows, %w: tensor<4x4xf32>) -> !rows {
  %0 = nn.matmul %x, %w : !rows, tensor<4x4xf32>
  return %0 : !rows
}

// CHECK-LABEL: func @halves_are_summed_in_f32
// CHECK:         linalg.generic {{.*}} outs(%{{.*}} : tensor<2x2xf32>)
// CHECK:         arith.truncf
func.func @halves_are_summed_in_f32(%x: tensor<2x2xf16>) -> tensor<2x2xf16> {
  %0 = nn.matmul %x, %x : tensor<2x2xf16>, tensor<2x2xf16>
  return %0 : tensor<2x2xf16>
}

// CHECK-LABEL: func @a_convolution_reads_padded_input
// CHECK:         tensor.pad %{{.*}} low[0, 1, 0, 0] high[0, 1, 2, 0]
// CHECK:         linalg.conv_2d_nhwc_hwcf
func.func @a_convolution_reads_padded_input(%x: tensor<1x5x5x2xf32>, %w: tensor<3x3x2x4xf32>) -> tensor<1x5x5x4xf32> {
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 0> : tensor<1x5x5x2xf32>, tensor<3x3x2x4xf32> to tensor<1x5x5x4xf32>
  return %0 : tensor<1x5x5x4xf32>
}

// CHECK-LABEL: func @a_composite_is_spelled_out
// CHECK:         arith.maximumf
// CHECK:         math.exp
// CHECK:         arith.divf
func.func @a_composite_is_spelled_out(%x: !rows) -> !rows {
  %0 = nn.softmax %x [1] : !rows
  return %0 : !rows
}

// CHECK-LABEL: func @a_scatter_spares_its_argument
// CHECK:         %[[COPY:.*]] = linalg.copy ins(%arg0
// CHECK:         scf.for {{.*}} = %[[COPY]])
func.func @a_scatter_spares_its_argument(%x: !rows, %at: tensor<2xi64>, %new: tensor<2x4xf32>) -> !rows {
  %0 = nn.scatter %new into %x[%at] : tensor<2x4xf32> into !rows, tensor<2xi64>
  return %0 : !rows
}

// CHECK-LABEL: func @a_size_from_data_is_checked
// CHECK:         tensor.extract
// CHECK:         cf.assert %{{.*}}, "data(k) is not in {0, ...}"
// CHECK:         cf.assert %{{.*}}, "its sizes are too large"
// CHECK:         linalg.index
func.func @a_size_from_data_is_checked(%k: tensor<i64>) -> tensor<?xi64, #nn.dims<data(k)>> {
  nn.bind_dim "k" = %k : tensor<i64>
  nn.check <less(-1, data(k))> else "{} is not in {{0, ...}" <data(k)>
  %0 = nn.iota : tensor<?xi64, #nn.dims<data(k)>>
  return %0 : tensor<?xi64, #nn.dims<data(k)>>
}

// CHECK-LABEL: func @a_branch_yields_its_sizes
// CHECK:         scf.if %{{.*}} -> (tensor<?x4xf32>, index)
// CHECK:         } else {
// CHECK:           tensor.cast %{{.*}} : tensor<2x4xf32> to tensor<?x4xf32>
func.func @a_branch_yields_its_sizes(%x: !rows, %y: tensor<2x4xf32>) -> tensor<?x4xf32, #nn.dims<data(m)>> {
  %0 = nn.if <less(2, n)> binds ["m"] : (tensor<?x4xf32, #nn.dims<data(m)>>) {
    nn.exit(%x) <n> : !rows
  } else {
    nn.exit(%y) <2> : tensor<2x4xf32>
  }
  return %0 : tensor<?x4xf32, #nn.dims<data(m)>>
}

// CHECK-LABEL: func @unused_work_is_dropped
// CHECK-NEXT:    return
func.func @unused_work_is_dropped(%x: !rows, %w: tensor<4x4xf32>) -> !rows {
  %0 = nn.matmul %x, %w : !rows, tensor<4x4xf32>
  return %x : !rows
}
