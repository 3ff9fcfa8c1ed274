// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-emit-kernels=cpu=x86-64-v3 | FileCheck %s

!v = tensor<4xf32>
!long = tensor<8xf32>
!m = tensor<48x48xf32>
!n = tensor<?xf32, #nn.dims<n>>
// CHECK-LABEL: func private @a_function_takes_what_a_launch_passes
// CHECK-SAME: (%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: index, %arg3: memref<?xi8>, %arg4: index, %arg5: index)
// CHECK-SAME: rt.sizes = #nn.dims<n>
// CHECK-NOT: nn.kernel
// CHECK: arith.negf {{.*}} vector<4xf32>
func.func private @a_function_takes_what_a_launch_passes(%in: !n) -> !n {
  %k = nn.kernel(%in) {schedule = #nn.schedule<loops, lanes = 4, grain = 100>} : (!n) -> !n {
  ^bb0(%a: !n):
    %0 = nn.neg %a : !n
    nn.yield %0 : !n
  }
  return %k : !n
}

// CHECK-LABEL: func private @the_grain_decides_the_tasks
// CHECK-SAME: rt.demands = #nn.dims<10,
// CHECK-NOT: rt.partial
func.func private @the_grain_decides_the_tasks(%in: tensor<1000xf32>) -> tensor<1000xf32> {
  %k = nn.kernel(%in) {schedule = #nn.schedule<loops, lanes = 4, grain = 100>} : (tensor<1000xf32>) -> tensor<1000xf32> {
  ^bb0(%a: tensor<1000xf32>):
    %0 = nn.neg %a : tensor<1000xf32>
    nn.yield %0 : tensor<1000xf32>
  }
  return %k : tensor<1000xf32>
}

// CHECK-LABEL: func private @one_lane_is_scalar
// CHECK-NOT: vector<
// CHECK: arith.negf {{.*}} : f32
// CHECK-NOT: vector<
func.func private @one_lane_is_scalar(%in: !v) -> !v {
  %k = nn.kernel(%in) {schedule = #nn.schedule<loops, lanes = 1, grain = 4>} : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return %k : !v
}

// CHECK-LABEL: func private @a_tile_of_three_by_two
// CHECK-COUNT-6: math.fma {{.*}} vector<8xf32>
// CHECK-NOT: math.fma
func.func private @a_tile_of_three_by_two(%in: !m) -> !m {
  %k = nn.kernel(%in) {schedule = #nn.schedule<tiles, lanes = 8, rows = 3, vectors = 2, block = 1, grain = 1>} : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    nn.yield %0 : !m
  }
  return %k : !m
}

// CHECK-LABEL: func private @a_tile_of_four_by_one
// CHECK-COUNT-4: math.fma {{.*}} vector<4xf32>
// CHECK-NOT: math.fma
func.func private @a_tile_of_four_by_one(%in: !m) -> !m {
  %k = nn.kernel(%in) {schedule = #nn.schedule<tiles, lanes = 4, rows = 4, vectors = 1, block = 1, grain = 1>} : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    nn.yield %0 : !m
  }
  return %k : !m
}

// CHECK-LABEL: func private @an_insert_is_partial
// CHECK-SAME: rt.partial
func.func private @an_insert_is_partial(%in: !v) -> !long {
  %k = nn.kernel(%in) {schedule = #nn.schedule<loops, lanes = 4, grain = 4>} : (!v) -> !long {
  ^bb0(%a: !v):
    %0 = nn.insert %a at <4> : !v to !long
    nn.yield %0 : !long
  }
  return %k : !long
}

// -----

!v = tensor<4xf32>
func.func private @a_missing_schedule(%in: !v) -> !v {
  // expected-error @+1 {{has no schedule; run nn-choose-schedules}}
  %k = nn.kernel(%in) : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return %k : !v
}

// -----

!m = tensor<48x48xf32>
func.func private @a_schedule_with_an_obstacle(%in: !m) -> !m {
  // expected-error @+1 {{cannot have the emitter 'narrow'}}
  %k = nn.kernel(%in) {schedule = #nn.schedule<narrow, lanes = 8, rows = 4, grain = 1>} : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    nn.yield %0 : !m
  }
  return %k : !m
}

// -----

!v = tensor<4xf32>
// CHECK-LABEL: func @a_kernel_that_is_not_outlined_stays
// CHECK: nn.neg
func.func @a_kernel_that_is_not_outlined_stays(%in: !v) -> !v {
  %k = nn.kernel(%in) {schedule = #nn.schedule<loops, lanes = 4, grain = 4>} : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return %k : !v
}
