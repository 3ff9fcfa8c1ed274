// RUN: onnx-opt %s --split-input-file --verify-diagnostics

// The kernels are outlined, since a plan does not depend on their bodies.

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @a_slot_is_free_after_its_last_reader(%x: !v) -> !v {
    %0 = nn.kernel @f(%x) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
    %1 = nn.kernel @f(%0) slot 1 {nodes = [], traffic = #none} : (!v) -> !v
    %2 = nn.kernel @f(%1) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
    %3 = nn.kernel @f(%2) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %3 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @an_output_may_be_reused(%x: !v) -> !v {
    %0 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    %1 = nn.kernel @f(%0, %x) reuses 0 {nodes = [], traffic = #none} : (!v, !v) -> !v
    return %1 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "fused"} {
  func.func @an_earlier_stage_needs_no_plan(%x: !v) -> !v {
    %0 = nn.kernel @f(%x) {nodes = [], traffic = #none} : (!v) -> !v
    return %0 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @no_place(%x: !v) -> !v {
    // expected-error @+1 {{has no place in memory}}
    %0 = nn.kernel @f(%x) {nodes = [], traffic = #none} : (!v) -> !v
    return %0 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @a_huge_slot(%x: !v) -> !v {
    // expected-error @+1 {{has a slot above 1048576}}
    %0 = nn.kernel @f(%x) slot 1048577 {nodes = [], traffic = #none} : (!v) -> !v
    %1 = nn.kernel @f(%0) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %1 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @a_missing_output(%x: !v) -> !v {
    // expected-error @+1 {{does not give the output that is its place}}
    %0 = nn.kernel @f(%x) output 1 {nodes = [], traffic = #none} : (!v) -> !v
    return %0 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @the_output_of_another_kernel(%x: !v) -> !v {
    // expected-error @+1 {{does not give the output that is its place}}
    %0 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    %1 = nn.kernel @f(%0) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %1 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @an_output_in_a_slot(%x: !v) -> !v {
    %0 = nn.kernel @f(%x) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
    // expected-error @+1 {{no kernel has output 0 as its place}}
    return %0 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @reuse_of_an_input(%x: !v) -> !v {
    // expected-error @+1 {{reuses memory that belongs to another}}
    %0 = nn.kernel @f(%x) reuses 0 {nodes = [], traffic = #none} : (!v) -> !v
    %1 = nn.kernel @f(%0) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %1 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @reuse_from_outside_a_loop(%x: !v) -> !v {
    %0 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    nn.loop() ["i"] from <0> while <less(data(i), 3)> : () -> () {
      // expected-error @+1 {{reuses memory that belongs to another}}
      %1 = nn.kernel @f(%0) reuses 0 {nodes = [], traffic = #none} : (!v) -> !v
      nn.exit() <data(i) + 1>
    }
    return %0 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @reuse_of_a_repeated_operand(%x: !v) -> !v {
    %0 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    // expected-error @+1 {{reads the memory that it reuses as another operand}}
    %1 = nn.kernel @f(%0, %0) reuses 0 {nodes = [], traffic = #none} : (!v, !v) -> !v
    return %1 : !v
  }
}

// -----

!v = tensor<4xf32>
!long = tensor<8xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @reuse_that_grows(%x: !v) -> !long {
    %0 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    // expected-error @+1 {{changes the size of memory that cannot grow}}
    %1 = nn.kernel @f(%0) reuses 0 {nodes = [], traffic = #none} : (!v) -> !long
    return %1 : !long
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @a_read_after_reuse(%x: !v) -> !v {
    %0 = nn.kernel @f(%x) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
    // expected-error @+1 {{overwrites a value that is still needed}}
    %1 = nn.kernel @f(%0) reuses 0 {nodes = [], traffic = #none} : (!v) -> !v
    // expected-note @+1 {{it is read here}}
    %2 = nn.kernel @f(%0) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %2 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @the_slot_of_an_operand(%x: !v) -> !v {
    // expected-note @+1 {{this kernel's result is in it}}
    %0 = nn.kernel @f(%x) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
    // expected-error @+1 {{overwrites slot 0 while it is needed}}
    %1 = nn.kernel @f(%0) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
    %2 = nn.kernel @f(%1) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %2 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @a_slot_that_the_next_iteration_reads(%x: !v) -> !v {
    // expected-note @+1 {{this kernel's result is in it}}
    %0 = nn.kernel @f(%x) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
    nn.loop() ["i"] from <0> while <less(data(i), 3)> : () -> () {
      %1 = nn.kernel @f(%0) slot 1 {nodes = [], traffic = #none} : (!v) -> !v
      // expected-error @+1 {{overwrites slot 0 while it is needed}}
      %2 = nn.kernel @f(%1) slot 0 {nodes = [], traffic = #none} : (!v) -> !v
      nn.exit() <data(i) + 1>
    }
    %3 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %3 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @two_results_in_one_slot(%x: !v) -> !v {
    // expected-note @+2 {{this kernel's result is in it}}
    // expected-error @+1 {{overwrites slot 0 while it is needed}}
    %0:2 = nn.kernel @f(%x) slot 0 slot 0 {nodes = [], traffic = #none} : (!v) -> (!v, !v)
    %1 = nn.kernel @g(%0#1) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %1 : !v
  }
}

// -----

!v = tensor<4xf32>
#none = #nn.dims<0, 0>
module attributes {nn.stage = "planned"} {
  func.func @one_output_for_two_states(%x: !v) -> !v {
    %0:2 = nn.loop(%x, %x) ["i"] from <0> while <less(data(i), 3)> : (!v, !v) -> (!v, !v) {
    ^bb0(%a: !v, %b: !v):
      // expected-error @+1 {{gives several outputs, and so needs a slot}}
      %1 = nn.kernel @f(%a) output 0 {nodes = [], traffic = #none} : (!v) -> !v
      nn.exit(%1, %1) <data(i) + 1> : !v, !v
    }
    %2 = nn.kernel @f(%0#0) output 0 {nodes = [], traffic = #none} : (!v) -> !v
    return %2 : !v
  }
}
