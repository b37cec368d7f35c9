%YAML 1.1
---
base: &base {a: 017, b: 1.10, c: 12:30:00, d: no, e: ~, f: 0x1F, g: -.inf, h: 1e-3}
more:
  <<: [*base]
  on: !!str 7
  ? 2.5
  : "é\t\u2028 \"q\""
  text: |-
    two
    lines
  list:
    - 'it''s'
    - [!!float 1, *base]
...
