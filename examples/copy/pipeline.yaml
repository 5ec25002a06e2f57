# Copies a log line by line, without reading its fields.
source:
  url: logs/ # or s3n://bucket/logs/, which means s3://
  format: text
output:
  url: lake/logs/
  compression: none
  file_size: 1TiB # one file for each source file
