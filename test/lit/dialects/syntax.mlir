// RUN: onnx-opt %s | onnx-opt | FileCheck %s

// CHECK-LABEL: func @sizes_are_canonical
// CHECK-SAME: #nn.dims<past + seq, floordiv("a b", 2), min(512, seq)>
func.func @sizes_are_canonical(
    %x: tensor<?x?x?xf32, #nn.dims<seq + past, floordiv(2 * "a b", 4), min(512, seq)>>) {
  return
}

// CHECK-LABEL: func @concat_adds_sizes
// CHECK: return {{.*}} #nn.dims<n + 2>>
func.func @concat_adds_sizes(%a: tensor<?xf32, #nn.dims<n>>, %b: tensor<2xf32>)
    -> tensor<?xf32, #nn.dims<2 + n>> {
  %0 = nn.concat %a, %b axis = 0 : tensor<?xf32, #nn.dims<n>>, tensor<2xf32>
  return %0 : tensor<?xf32, #nn.dims<2 + n>>
}
