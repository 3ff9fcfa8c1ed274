// RUN: onnx-opt %s --nn-expand-group-norm | FileCheck %s

!x = tensor<1x6x4xf32>
!groups = tensor<1x2x12xf32>
!w = tensor<1x4x4xf32>

// CHECK-LABEL: func @statistics_begin_with_each_channel
// CHECK: %[[X:.*]] = nn.conv
// CHECK-NOT: nn.normalize
// CHECK: nn.reduce sum %[[X]] [2]
// CHECK: %[[CENTERED:.*]] = nn.sub %[[X]],
// CHECK: nn.sqrt
// CHECK: %[[Y:.*]] = nn.mul %[[CENTERED]],
// CHECK-NEXT: return %[[Y]]
func.func @statistics_begin_with_each_channel(%x: !x, %w: !w) -> !x {
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.reshape %0 : !x to !groups
  %2 = nn.normalize %1 [2] epsilon = 1.0e-5 : !groups
  %3 = nn.reshape %2 : !groups to !x
  return %3 : !x
}

// CHECK-LABEL: func @a_shift_of_each_group_moves_to_the_channels
// CHECK-NOT: nn.normalize
// CHECK: nn.{{.*}} %arg2
// CHECK: %[[Y:.*]] = nn.add {{.*}} : tensor<1x6x4xf32>
// CHECK-NEXT: return %[[Y]]
func.func @a_shift_of_each_group_moves_to_the_channels(%x: !x, %w: !w, %shift: tensor<1x2x1xf32>) -> !x {
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.reshape %0 : !x to !groups
  %2 = nn.normalize %1 [2] epsilon = 1.0e-5 : !groups
  %3 = nn.broadcast %shift : tensor<1x2x1xf32> to !groups
  %4 = nn.add %2, %3 : !groups
  %5 = nn.reshape %4 : !groups to !x
  return %5 : !x
}

// CHECK-LABEL: func @groups_that_split_a_channel_stay
// CHECK: nn.normalize
func.func @groups_that_split_a_channel_stay(%x: !x, %w: !w) -> !x {
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.reshape %0 : !x to tensor<1x4x6xf32>
  %2 = nn.normalize %1 [2] epsilon = 1.0e-5 : tensor<1x4x6xf32>
  %3 = nn.reshape %2 : tensor<1x4x6xf32> to !x
  return %3 : !x
}

// CHECK-LABEL: func @a_model_without_a_convolution_stays
// CHECK: nn.normalize
func.func @a_model_without_a_convolution_stays(%x: !x) -> !x {
  %0 = nn.reshape %x : !x to !groups
  %1 = nn.normalize %0 [2] epsilon = 1.0e-5 : !groups
  %2 = nn.reshape %1 : !groups to !x
  return %2 : !x
}

!half = tensor<1x6x4xf16>

// CHECK-LABEL: func @halves_stay
// CHECK: nn.normalize
func.func @halves_stay(%x: !half, %w: tensor<1x4x4xf16>) -> !half {
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !half, tensor<1x4x4xf16> to !half
  %1 = nn.reshape %0 : !half to tensor<1x2x12xf16>
  %2 = nn.normalize %1 [2] epsilon = 1.0e-5 : tensor<1x2x12xf16>
  %3 = nn.reshape %2 : tensor<1x2x12xf16> to !half
  return %3 : !half
}
