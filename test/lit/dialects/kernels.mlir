// RUN: onnx-opt %s --split-input-file --verify-diagnostics

!v = tensor<4xf32>
!long = tensor<8xf32>
!m = tensor<8x8xf32>
!i = tensor<2xi64>
!u = tensor<2x8xf32>
func.func @an_epilogue_may_move_its_one_value(%in: !m) {
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    %1 = nn.transpose %0 [1, 0] : !m
    %2 = nn.add %1, %a : !m
    nn.yield %2 : !m
  }
  return
}

func.func @a_scatter_may_reuse_its_input(%in0: !m, %in1: !i, %in2: !u) {
  %k = nn.kernel(%in0, %in1, %in2) reuses 0 : (!m, !i, !u) -> !m {
  ^bb0(%a: !m, %i: !i, %u: !u):
    %0 = nn.scatter %u into %a[%i] : !u into !m, !i
    nn.yield %0 : !m
  }
  return
}

func.func @an_insert_may_read_beside_its_box(%in: !long) {
  %k = nn.kernel(%in) reuses 0 : (!long) -> !long {
  ^bb0(%a: !long):
    %0 = nn.slice %a from <0> step <1> : !long to !v
    %1 = nn.insert %0 into %a at <4> : !v into !long to !long
    nn.yield %1 : !long
  }
  return
}

func.func @an_outlined_kernel_has_no_body(%in: !v) {
  %k = nn.kernel @f(%in) {nodes = [], traffic = #nn.dims<32, 0>} : (!v) -> !v
  return
}

// -----

!v = tensor<4xf32>
func.func @two_places(%in: !v) {
  // expected-error @+1 {{needs one place for each result}}
  %k = nn.kernel(%in) slot 0 output 0 : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @reuse_of_a_missing_operand(%in: !v) {
  // expected-error @+1 {{reuses an operand that it does not have}}
  %k = nn.kernel(%in) reuses 1 : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @neither_body_nor_function(%in: !v) {
  // expected-error @+1 {{needs a body, or else a function, nodes and traffic}}
  %k = nn.kernel(%in) : (!v) -> !v
  return
}

// -----

!v = tensor<4xf32>
func.func @a_function_without_traffic(%in: !v) {
  // expected-error @+1 {{needs a body, or else a function, nodes and traffic}}
  %k = nn.kernel @f(%in) {nodes = []} : (!v) -> !v
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @another_result_type(%in: !v) {
  // expected-error @+1 {{has a body that does not fit its operands and result}}
  %k = nn.kernel(%in) : (!v) -> !long {
  ^bb0(%a: !v):
    nn.yield %a : !v
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @another_argument_type(%in: !v) {
  // expected-error @+1 {{has a body that does not fit its operands and result}}
  %k = nn.kernel(%in) : (!v) -> !long {
  ^bb0(%a: !long):
    nn.yield %a : !long
  }
  return
}

// -----

!m = tensor<8x8xf32>
func.func @two_anchors(%in: !m) {
  // expected-error @+1 {{has more than one anchor}}
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    %1 = nn.softmax %0 [1] : !m
    nn.yield %1 : !m
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @a_check_in_the_body(%in: !v) {
  // expected-error @+1 {{has an nn.check in its body, which no loop can compute}}
  %k = nn.kernel(%in) : (!v) -> !v {
  ^bb0(%a: !v):
    nn.check <n> else "empty" <>
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @an_unused_op(%in: !v) {
  // expected-error @+1 {{has an nn.neg whose result is unused}}
  %k = nn.kernel(%in) : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %a : !v
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @weights_in_the_body() {
  // expected-error @+1 {{has an nn.constant that is not uniform, and so must be an operand}}
  %k = nn.kernel() : () -> !v {
    %0 = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : !v
    nn.yield %0 : !v
  }
  return
}

// -----

!m = tensor<8x8xf32>
func.func @computed_panels(%in: tensor<1x8x8xf32>) {
  // expected-error @+1 {{has an nn.unpack of something that is not an operand}}
  %k = nn.kernel(%in) : (tensor<1x8x8xf32>) -> !m {
  ^bb0(%a: tensor<1x8x8xf32>):
    %0 = nn.neg %a : tensor<1x8x8xf32>
    %1 = nn.unpack %0 axis = 0 : tensor<1x8x8xf32> to !m
    nn.yield %1 : !m
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @work_after_an_insert(%in: !v) {
  // expected-error @+1 {{has an nn.insert that is not the last step}}
  %k = nn.kernel(%in) : (!v) -> !long {
  ^bb0(%a: !v):
    %0 = nn.insert %a at <0> : !v to !long
    %1 = nn.neg %0 : !long
    nn.yield %1 : !long
  }
  return
}

// -----

!m = tensor<8x8xf32>
func.func @a_softmax_over_columns(%in: !m) {
  // expected-error @+1 {{has an nn.softmax that no emitter can compute}}
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.softmax %a [0] : !m
    nn.yield %0 : !m
  }
  return
}

// -----

!x = tensor<1x8x8x16xf32>
!w = tensor<4x4x16x16xf32>
func.func @work_before_a_padded_convolution(%in0: !x, %in1: !w) {
  // expected-error @+1 {{has an nn.winograd whose operand 0 is computed in the kernel, but must be in memory}}
  %k = nn.kernel(%in0, %in1) : (!x, !w) -> !x {
  ^bb0(%a: !x, %w: !w):
    %0 = nn.abs %a : !x
    %1 = nn.winograd %0, %w pads <1, 1> : !x, !w to !x
    nn.yield %1 : !x
  }
  return
}

// -----

!m = tensor<8x8xf32>
!i = tensor<2xi64>
!u = tensor<2x8xf32>
func.func @work_after_a_scatter(%in0: !m, %in1: !i, %in2: !u) {
  // expected-error @+1 {{has an nn.scatter with work after it}}
  %k = nn.kernel(%in0, %in1, %in2) : (!m, !i, !u) -> !m {
  ^bb0(%a: !m, %i: !i, %u: !u):
    %0 = nn.scatter %u into %a[%i] : !u into !m, !i
    %1 = nn.abs %0 : !m
    nn.yield %1 : !m
  }
  return
}

// -----

!m = tensor<8x8xf32>
!rows = tensor<4x8xf32>
func.func @a_slice_after_a_matmul(%in: !m) {
  // expected-error @+1 {{has an nn.slice after its anchor, where only pointwise ops}}
  %k = nn.kernel(%in) : (!m) -> !rows {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    %1 = nn.slice %0 from <4, 0> step <1, 1> : !m to !rows
    nn.yield %1 : !rows
  }
  return
}

// -----

!m = tensor<8x8xf32>
func.func @a_result_meets_its_transpose(%in: !m) {
  // expected-error @+1 {{has an nn.add that reads the anchor's result at another position}}
  %k = nn.kernel(%in) : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    %1 = nn.transpose %0 [1, 0] : !m
    %2 = nn.add %0, %1 : !m
    nn.yield %2 : !m
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @a_result_as_slopes(%in: !v) {
  // expected-error @+1 {{has an nn.prelu that reads the anchor's result at another position}}
  %k = nn.kernel(%in) : (!v) -> tensor<1xf32> {
  ^bb0(%a: !v):
    %0 = nn.reduce sum %a [0] : !v
    %1 = nn.prelu %0, %0 axis = 0 : tensor<1xf32>, tensor<1xf32>
    nn.yield %1 : tensor<1xf32>
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @an_insert_without_reuse(%in0: !long, %in1: !v) {
  // expected-error @+1 {{must reuse the operand that it inserts into}}
  %k = nn.kernel(%in0, %in1) : (!long, !v) -> !long {
  ^bb0(%a: !long, %b: !v):
    %0 = nn.insert %b into %a at <4> : !v into !long to !long
    nn.yield %0 : !long
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @an_insert_reads_its_box(%in: !long) {
  // expected-error @+1 {{may read the elements that it overwrites}}
  %k = nn.kernel(%in) reuses 0 : (!long) -> !long {
  ^bb0(%a: !long):
    %0 = nn.slice %a from <1> step <1> : !long to !v
    %1 = nn.insert %0 into %a at <4> : !v into !long to !long
    nn.yield %1 : !long
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @reuse_by_a_pointwise_op(%in: !v) {
  // expected-error @+1 {{can reuse only an operand that it inserts or scatters into}}
  %k = nn.kernel(%in) reuses 0 : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return
}

// -----

!m = tensor<8x8xf32>
func.func @an_emitter_for_another_anchor(%in: !m) {
  // expected-error @+1 {{cannot have the emitter 'sort', only loops or tiles or sparse or narrow}}
  %k = nn.kernel(%in) {schedule = #nn.schedule<sort, lanes = 1>} : (!m) -> !m {
  ^bb0(%a: !m):
    %0 = nn.matmul %a, %a : !m, !m
    nn.yield %0 : !m
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @an_emitter_that_needs_an_anchor(%in: !v) {
  // expected-error @+1 {{cannot have the emitter 'sort', only loops or transposition}}
  %k = nn.kernel(%in) {schedule = #nn.schedule<sort, lanes = 1>} : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0 : !v
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @too_many_starts(%in: !v) {
  %k = nn.kernel(%in) : (!v) -> !long {
  ^bb0(%a: !v):
    // expected-error @+1 {{expected a start for each axis}}
    %0 = nn.insert %a at <0, 0> : !v to !long
    nn.yield %0 : !long
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @a_box_past_the_end(%in: !v) {
  %k = nn.kernel(%in) : (!v) -> !long {
  ^bb0(%a: !v):
    // expected-error @+1 {{may write outside its result}}
    %0 = nn.insert %a at <5> : !v to !long
    nn.yield %0 : !long
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @a_box_before_the_start(%in: !v) {
  %k = nn.kernel(%in) : (!v) -> !long {
  ^bb0(%a: !v):
    // expected-error @+1 {{may write outside its result}}
    %0 = nn.insert %a at <-1> : !v to !long
    nn.yield %0 : !long
  }
  return
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
func.func @an_insert_that_shrinks(%in0: !long, %in1: !v) {
  %k = nn.kernel(%in0, %in1) reuses 0 : (!long, !v) -> !v {
  ^bb0(%a: !long, %b: !v):
    // expected-error @+1 {{has a result that is smaller than what it keeps}}
    %0 = nn.insert %b into %a at <0> : !v into !long to !v
    nn.yield %0 : !v
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @results_of_different_shapes(%in: !v) {
  // expected-error @+1 {{has results of different shapes}}
  %k:2 = nn.kernel(%in) : (!v) -> (tensor<2x2xf32>, !v) {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    %1 = nn.reshape %0 : !v to tensor<2x2xf32>
    nn.yield %1, %0 : tensor<2x2xf32>, !v
  }
  return
}

// -----

!m = tensor<4x4xf32>
func.func @result_before_a_view(%in: !m) {
  // expected-error @+1 {{has a result that is not at the end of its epilogue}}
  %k:2 = nn.kernel(%in) : (!m) -> (!m, !m) {
  ^bb0(%a: !m):
    %0 = nn.softmax %a [1] : !m
    %1 = nn.transpose %0 [1, 0] : !m
    nn.yield %1, %0 : !m, !m
  }
  return
}

// -----

!v = tensor<4xf32>
func.func @reuse_with_several_results(%in: !v) {
  // expected-error @+1 {{cannot reuse memory and have several results}}
  %k:2 = nn.kernel(%in) slot 0 reuses 0 : (!v) -> (!v, !v) {
  ^bb0(%a: !v):
    %0 = nn.neg %a : !v
    nn.yield %0, %a : !v, !v
  }
  return
}

// -----

!v = tensor<?xf32, #nn.dims<n>>
func.func @insert_at_an_unknown_start(%in: !v) {
  %k = nn.kernel(%in) : (!v) -> !v {
  ^bb0(%a: !v):
    // expected-error @+1 {{may write outside its result}}
    %0 = nn.insert %a at <n - 8> : !v to !v
    nn.yield %0 : !v
  }
  return
}
