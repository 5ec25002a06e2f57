# Cuts JSON Lines into gzip files of a set size. Without columns, each record keeps its own
# keys and values, nested ones too.
source:
  url: landing/
  format: json
query: SELECT * FROM source WHERE stars >= 2
output:
  url: lake/reviews/
  format: jsonl
  compression: gzip
  file_size: 2KiB # for this small sample; the default is 128MiB
