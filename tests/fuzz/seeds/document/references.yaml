a: {n: 4, list: [1, x], m: ${.n}, k: n}
b: ${a.${a.k}}-${a.list[1]} \${plain} \\${a.n}
c: ${a}
d: ${multiply:${a.n},${add:1,2.5}} ${divide_ceil:7,2} ${divide_floor:7,-2}
