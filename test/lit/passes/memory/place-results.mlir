// RUN: onnx-opt %s --nn-fuse --nn-place-results --nn-plan-memory --nn-record-stage=stage=planned | FileCheck %s

!part = tensor<?x32xf32, #nn.dims<n>>
!square = tensor<32x32xf32>

// CHECK-LABEL: func @producers_write_into_the_whole
// CHECK:      %[[FIRST:.*]] = nn.kernel({{.*}}) output 0
// CHECK:        nn.insert {{%[0-9]+}} at <0, 0>
// CHECK:      %[[SECOND:.*]] = nn.kernel(%{{.*}}, %[[FIRST]]) reuses 1
// CHECK:        nn.slice %[[WHOLE:.*]] from <0, 0>
// CHECK:        nn.insert %{{.*}} into %[[WHOLE]] at <0, 32>
// CHECK-NOT:  nn.kernel
// CHECK:      return %[[SECOND]]
func.func @producers_write_into_the_whole(%x: !part, %w: !square) -> tensor<?x64xf32, #nn.dims<n>> {
  %0 = nn.matmul %x, %w : !part, !square
  %1 = nn.matmul %0, %w : !part, !square
  %2 = nn.concat %0, %1 axis = 1 : !part, !part
  return %2 : tensor<?x64xf32, #nn.dims<n>>
}

// CHECK-LABEL: func @short_rows_are_copied
// CHECK: %[[PRODUCT:.*]] = nn.matmul
// CHECK-NEXT: nn.yield %[[PRODUCT]]
// CHECK-COUNT-2: nn.insert
func.func @short_rows_are_copied(%x: !part, %w: tensor<32x3xf32>) -> tensor<?x35xf32, #nn.dims<n>> {
  %0 = nn.matmul %x, %w : !part, tensor<32x3xf32>
  %1 = nn.concat %0, %x axis = 1 : tensor<?x3xf32, #nn.dims<n>>, !part
  return %1 : tensor<?x35xf32, #nn.dims<n>>
}

// CHECK-LABEL: func @a_scatter_reuses_only_what_the_model_owns
// CHECK: nn.kernel({{.*}}) output 0
// CHECK:   nn.scatter
// CHECK: nn.kernel({{.*}}) reuses
// CHECK:   nn.scatter
func.func @a_scatter_reuses_only_what_the_model_owns(%x: !square, %i: tensor<1xi64>, %u: tensor<1x32xf32>) -> !square {
  %0 = nn.scatter %u into %x[%i] : tensor<1x32xf32> into !square, tensor<1xi64>
  %1 = nn.scatter %u into %0[%i] by sum : tensor<1x32xf32> into !square, tensor<1xi64>
  return %1 : !square
}

!state = tensor<?x32xf32, #nn.dims<max(0, data(rows))>>
!grown = tensor<?x32xf32, #nn.dims<max(0, data(rows)) + 32>>

// CHECK-LABEL: func @a_loops_state_grows_in_place
// CHECK: nn.loop
// CHECK:   nn.kernel({{.*}}) reuses
// CHECK:     nn.insert {{.*}} at <max(0, data(rows)), 0>
// CHECK-NOT: nn.concat
func.func @a_loops_state_grows_in_place(%x: !square) -> !state {
  %0 = nn.loop(%x) ["rows"] from <32> while <less(data(rows), 999)> : (!square) -> !state {
  ^bb0(%state: !state):
    %1 = nn.concat %state, %x axis = 0 : !state, !square
    nn.exit(%1) <data(rows) + 32> : !grown
  }
  return %0 : !state
}
