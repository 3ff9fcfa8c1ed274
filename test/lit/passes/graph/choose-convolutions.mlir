// RUN: onnx-opt %s --nn-choose-convolutions | FileCheck %s
// RUN: onnx-opt %s --nn-choose-convolutions=winograd=false | FileCheck %s --check-prefix=DIRECT --implicit-check-not=nn.winograd

!x = tensor<1x56x56x64xf32>
!w = tensor<3x3x64x64xf32>

// CHECK-LABEL: func @many_pixels_take_winograd
// CHECK: nn.winograd %arg0, {{.*}} pads <1, 1> {{.*}} tensor<6x6x64x64xf32>
// DIRECT-LABEL: func @many_pixels_take_winograd
// DIRECT: nn.conv
func.func @many_pixels_take_winograd(%x: !x) -> !x {
  %w = nn.constant dense<0.3> : !w
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1>
      : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @few_pixels_do_not_repay_a_larger_filter
// CHECK: nn.conv %arg0, {{.*}} pads <1, 1>
func.func @few_pixels_do_not_repay_a_larger_filter(%x: tensor<1x2x2x64xf32>) -> tensor<1x2x2x64xf32> {
  %w = nn.constant dense<0.3> : !w
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1>
      : tensor<1x2x2x64xf32>, !w to tensor<1x2x2x64xf32>
  return %0 : tensor<1x2x2x64xf32>
}

// CHECK-LABEL: func @a_strided_convolution_stays
// CHECK: nn.conv %arg0, {{.*}} pads <1, 1>
func.func @a_strided_convolution_stays(%x: !x) -> tensor<1x28x28x64xf32> {
  %w = nn.constant dense<0.3> : !w
  %0 = nn.conv %x, %w strides [2, 2] dilations [1, 1] pads <1, 1>
      : !x, !w to tensor<1x28x28x64xf32>
  return %0 : tensor<1x28x28x64xf32>
}

// CHECK-LABEL: func @a_convolution_that_counts_stays
// CHECK: nn.conv %arg0, {{.*}} pads <1, 1>
func.func @a_convolution_that_counts_stays(%x: !x) -> !x {
  %w = nn.constant dense<0.3> : !w
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1> {counts}
      : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @integer_weights_stay
// CHECK: nn.conv %arg0, {{.*}} pads <1, 1>
func.func @integer_weights_stay(%x: !x) -> !x {
  %c = nn.constant dense<3> : tensor<3x3x64x64xi8>
  %w = nn.cast %c : tensor<3x3x64x64xi8> to !w
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1>
      : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @weights_that_are_an_input_stay
// CHECK: nn.conv %arg0, {{.*}} pads <1, 1>
func.func @weights_that_are_an_input_stay(%x: !x, %w: !w) -> !x {
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1>
      : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @a_picture_is_padded_explicitly
// CHECK: nn.conv {{.*}} pads <0, 0> {unpadded} : tensor<1x58x58x3xf32>
func.func @a_picture_is_padded_explicitly(%x: tensor<1x56x56x3xf32>) -> !x {
  %w = nn.constant dense<0.3> : tensor<3x3x3x64xf32>
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1>
      : tensor<1x56x56x3xf32>, tensor<3x3x3x64xf32> to !x
  return %0 : !x
}
