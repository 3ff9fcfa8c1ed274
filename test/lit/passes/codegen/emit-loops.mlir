// RUN: onnx-opt %s --nn-fuse --nn-plan-memory --nn-emit-loops=cpu=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: onnx-opt %s --nn-fuse --nn-plan-memory --nn-emit-loops=cpu=x86-64-v4 | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: onnx-opt %s --nn-fuse --nn-plan-memory --nn-emit-loops=plain | not grep vector

// Equal kernels share one function.
// CHECK-COUNT-2: rt.launch @matmul_0
// CHECK: func private @matmul_0
// AVX2-COUNT-12: math.fma {{.*}} vector<8xf32>
// AVX512-COUNT-24: math.fma {{.*}} vector<16xf32>
// CHECK-NOT: func.func
!a = tensor<?x64xf32, #nn.dims<rows>>
!b = tensor<64x64xf32>
func.func @main(%x: !a, %v: !b, %w: !b) -> !a {
  %0 = nn.matmul %x, %v : !a, !b
  %1 = nn.matmul %0, %w : !a, !b
  return %1 : !a
}
