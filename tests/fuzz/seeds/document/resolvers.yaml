m: {x: 1, 2: y}
a: ${oc.select:m.z,'a, ${m.x}'}
b: ${oc.decode:'[1, {k:null}, a\,b]'}
c: "${oc.create:'{p: 1, q: \"\\${.p}\"}'}"
d: ${oc.dict.keys:m} ${oc.dict.values:m}
e: ${oc.env:NO_SUCH_VARIABLE,7e10} ${oc.deprecated:m}
