# © a comment
run:
  name: two words # why
  'n': ''
  empty:
list:
- - -1
  -
- a: ${b:c,
    []}
  "d": ???
