// RUN: onnx-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func private @valid_schedules
// CHECK-SAME: #nn.schedule<loops, lanes = 1, grain = 1>
// CHECK-SAME: #nn.schedule<transposition, lanes = 8, block = 64>
// CHECK-SAME: #nn.schedule<tiles, lanes = 16, rows = 16, vectors = 8, block = 1, grain = 256>
// CHECK-SAME: #nn.schedule<winograd, lanes = 8, rows = 6, vectors = 2, depth = 32, block = 2>
// CHECK-SAME: #nn.schedule<sort, lanes = 1>
func.func private @valid_schedules() attributes {all = [
  #nn.schedule<loops, lanes = 1, grain = 1>,
  #nn.schedule<transposition, lanes = 8, block = 64>,
  #nn.schedule<tiles, lanes = 16, rows = 16, vectors = 8, block = 1, grain = 256>,
  #nn.schedule<winograd, lanes = 8, rows = 6, vectors = 2, depth = 32, block = 2>,
  #nn.schedule<sort, lanes = 1>]}

// -----

// expected-error @+1 {{lanes must be a power of two up to 16}}
#no_lanes = #nn.schedule<sort, lanes = 0>

// -----

// expected-error @+1 {{lanes must be a power of two up to 16}}
#odd_lanes = #nn.schedule<sort, lanes = 3>

// -----

// expected-error @+1 {{lanes must be a power of two up to 16}}
#too_many_lanes = #nn.schedule<sort, lanes = 32>

// -----

// expected-error @+1 {{'loops' has no rows}}
#a_size_of_another_emitter = #nn.schedule<loops, lanes = 8, rows = 2, grain = 8>

// -----

// expected-error @+1 {{'attention' needs vectors from 1 to 8}}
#a_missing_size = #nn.schedule<attention, lanes = 8, rows = 2>

// -----

// expected-error @+1 {{'attention' needs rows from 1 to 16}}
#a_size_above_its_limit = #nn.schedule<attention, lanes = 8, rows = 17, vectors = 2>

// -----

// expected-error @+1 {{'winograd' needs depth from 1 to}}
#a_negative_depth = #nn.schedule<winograd, lanes = 8, rows = 6, vectors = 2, depth = -1, block = 2>

// -----

// expected-error @+1 {{'transposition' needs more than one lane}}
#a_scalar_transposition = #nn.schedule<transposition, lanes = 1, block = 64>

// -----

// expected-error @+1 {{'transposition' needs a block of whole vectors}}
#a_ragged_block = #nn.schedule<transposition, lanes = 8, block = 12>

// -----

// expected-error @+1 {{'loops' needs a grain of whole vectors}}
#a_ragged_grain = #nn.schedule<loops, lanes = 8, grain = 12>

// -----

// expected-error @+1 {{'scan' needs a grain of whole vectors}}
#a_ragged_scan = #nn.schedule<scan, lanes = 8, grain = 12>
