// RUN: onnx-opt %s --nn-mark-counting-filters | FileCheck %s

!x = tensor<1x8x1xf32>
!w = tensor<3x1x1xf32>

// CHECK-LABEL: func @a_binomial_filter_counts
// CHECK: nn.conv {{.*}} {counts}
func.func @a_binomial_filter_counts(%x: !x) -> !x {
  %w = nn.constant dense<[[[0.25]], [[0.5]], [[0.25]]]> : !w
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @weights_of_one_magnitude_count
// CHECK: nn.conv {{.*}} {counts}
func.func @weights_of_one_magnitude_count(%x: !x) -> !x {
  %w = nn.constant dense<[[[0.3]], [[0.0]], [[-0.3]]]> : !w
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @one_feature_is_enough_under_a_view
// CHECK: nn.conv {{.*}} {counts}
func.func @one_feature_is_enough_under_a_view(%x: !x) -> tensor<1x8x2xf32> {
  %c = nn.constant dense<[[[0.1, 0.2, 0.3]], [[1.0, 2.0, 1.0]]]> : tensor<2x1x3xf32>
  %w = nn.transpose %c [2, 1, 0] : tensor<2x1x3xf32>
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> : !x, tensor<3x1x2xf32> to tensor<1x8x2xf32>
  return %0 : tensor<1x8x2xf32>
}

!picture = tensor<1x8x8x1xf32>
!square = tensor<3x3x1x1xf32>

// CHECK-LABEL: func @a_computed_box_counts
// CHECK: nn.conv {{.*}} {counts}
func.func @a_computed_box_counts(%x: !picture) -> !picture {
  %nine = nn.constant dense<9.0> : !square
  %one = nn.constant dense<1.0> : !square
  %w = nn.div %one, %nine : !square
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1> : !picture, !square to !picture
  return %0 : !picture
}

// CHECK-LABEL: func @trained_weights_stay
// CHECK: nn.conv
// CHECK-NOT: counts
// CHECK: return
func.func @trained_weights_stay(%x: !x) -> !x {
  %w = nn.constant dense<[[[0.1]], [[0.2]], [[0.3]]]> : !w
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @a_single_weight_stays
// CHECK: nn.conv
// CHECK-NOT: counts
// CHECK: return
func.func @a_single_weight_stays(%x: !x) -> !x {
  %w = nn.constant dense<[[[0.0]], [[0.3]], [[0.0]]]> : !w
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @decayed_weights_stay
// CHECK: nn.conv
// CHECK-NOT: counts
// CHECK: return
func.func @decayed_weights_stay(%x: !x) -> !x {
  %w = nn.constant dense<1.0e-20> : !w
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> : !x, !w to !x
  return %0 : !x
}

// CHECK-LABEL: func @weights_that_are_stored_narrow_stay
// CHECK: nn.conv
// CHECK-NOT: counts
// CHECK: return
func.func @weights_that_are_stored_narrow_stay(%x: !picture) -> !picture {
  %c = nn.constant dense<1.0> : tensor<3x3x1x1xf16>
  %w = nn.cast %c : tensor<3x3x1x1xf16> to !square
  %0 = nn.conv %x, %w strides [1, 1] dilations [1, 1] pads <1, 1> : !picture, !square to !picture
  return %0 : !picture
}
