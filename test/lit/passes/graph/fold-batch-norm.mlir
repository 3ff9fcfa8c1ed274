// RUN: onnx-opt %s --nn-fold-batch-norm | FileCheck %s

!x = tensor<1x8x2xf32>
!w = tensor<1x2x2xf32>
!channels = tensor<1x1x2xf32>
!half = tensor<1x8x2xf16>

// CHECK-LABEL: func @a_scale_and_a_shift_fold
// CHECK: %[[W:.*]] = nn.mul {{.*}} : tensor<1x2x2xf32>
// CHECK: %[[CONV:.*]] = nn.conv %arg0, %[[W]]
// CHECK-NOT: nn.mul
// CHECK: %[[Y:.*]] = nn.add %[[CONV]],
// CHECK-NEXT: return %[[Y]]
func.func @a_scale_and_a_shift_fold(%x: !x) -> !x {
  %w = nn.constant dense<0.3> : !w
  %c = nn.constant dense<[[[2.0, 3.0]]]> : !channels
  %each = nn.broadcast %c : !channels to !x
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.sub %0, %each : !x
  %2 = nn.mul %1, %each : !x
  %3 = nn.add %2, %each : !x
  return %3 : !x
}

// CHECK-LABEL: func @a_convolution_with_a_second_user_stays
// CHECK: %[[CONV:.*]] = nn.conv
// CHECK-NEXT: nn.mul %[[CONV]],
func.func @a_convolution_with_a_second_user_stays(%x: !x) -> (!x, !x) {
  %w = nn.constant dense<0.3> : !w
  %scale = nn.constant dense<2.0> : !x
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.mul %0, %scale : !x
  return %0, %1 : !x, !x
}

// CHECK-LABEL: func @a_convolution_that_counts_stays
// CHECK: %[[CONV:.*]] = nn.conv
// CHECK-NEXT: nn.mul %[[CONV]],
func.func @a_convolution_that_counts_stays(%x: !x) -> !x {
  %w = nn.constant dense<0.3> : !w
  %scale = nn.constant dense<2.0> : !x
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> {counts} : !x, !w to !x
  %1 = nn.mul %0, %scale : !x
  return %1 : !x
}

// CHECK-LABEL: func @halves_stay
// CHECK: %[[CONV:.*]] = nn.conv
// CHECK-NEXT: nn.mul %[[CONV]],
func.func @halves_stay(%x: !half) -> !half {
  %w = nn.constant dense<0.3> : tensor<1x2x2xf16>
  %scale = nn.constant dense<2.0> : !half
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !half, tensor<1x2x2xf16> to !half
  %1 = nn.mul %0, %scale : !half
  return %1 : !half
}

// CHECK-LABEL: func @weights_that_are_stored_narrow_stay
// CHECK: %[[CONV:.*]] = nn.conv
// CHECK-NEXT: nn.mul %[[CONV]],
func.func @weights_that_are_stored_narrow_stay(%x: !x) -> !x {
  %stored = nn.constant dense<0.3> : tensor<1x2x2xf16>
  %w = nn.cast %stored : tensor<1x2x2xf16> to !w
  %scale = nn.constant dense<2.0> : !x
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.mul %0, %scale : !x
  return %1 : !x
}

// CHECK-LABEL: func @weights_that_are_an_input_stay
// CHECK: %[[CONV:.*]] = nn.conv
// CHECK-NEXT: nn.mul %[[CONV]],
func.func @weights_that_are_an_input_stay(%x: !x, %w: !w) -> !x {
  %scale = nn.constant dense<2.0> : !x
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.mul %0, %scale : !x
  return %1 : !x
}

// CHECK-LABEL: func @a_tiny_scale_stays
// CHECK: %[[CONV:.*]] = nn.conv
// CHECK-NEXT: nn.mul %[[CONV]],
func.func @a_tiny_scale_stays(%x: !x) -> !x {
  %w = nn.constant dense<0.3> : !w
  %scale = nn.constant dense<1.0e-30> : !x
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.mul %0, %scale : !x
  return %1 : !x
}

// CHECK-LABEL: func @an_infinite_scale_stays
// CHECK: %[[CONV:.*]] = nn.conv
// CHECK-NEXT: nn.mul %[[CONV]],
func.func @an_infinite_scale_stays(%x: !x) -> !x {
  %w = nn.constant dense<0.3> : !w
  %scale = nn.constant dense<0x7F800000> : !x
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <0> : !x, !w to !x
  %1 = nn.mul %0, %scale : !x
  return %1 : !x
}
