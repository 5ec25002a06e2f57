# Rewrites day/month/year times as Redshift loads them, and writes gzipped CSV by day.
name: sensors
source:
  url: landing/
  format: csv
columns:
  sensor_code: string
  parameter_name: string
  start_timestamp: {type: timestamp, format: "%d/%m/%Y %I:%M:%S %p"}
  end_timestamp: {type: timestamp, format: "%d/%m/%Y %I:%M:%S %p"}
  sensor_value: double
query: SELECT *, CAST(start_timestamp AS DATE) AS day FROM source
output:
  url: lake/sensors/
  format: csv
  compression: gzip
  partition_by: [day]
  keep_partition_columns: true # Redshift's COPY does not read them from paths
