# CloudTrail's gzipped {"Records": [...]} documents, to Parquet by day.
name: cloudtrail
source:
  url: landing/ # such as s3://trail/AWSLogs/111111111111/CloudTrail/
  format: json
  records: Records
columns:
  event_id: {type: string, from: eventID}
  event_time: {type: timestamp, from: eventTime}
  event_source: {type: string, from: eventSource}
  event_name: {type: string, from: eventName}
  region: {type: string, from: awsRegion}
  source_ip: {type: string, from: sourceIPAddress}
  principal: {type: string, from: userIdentity.arn}
  error_code: {type: string, from: errorCode}
  read_only: {type: bool, from: readOnly}
  user_identity: {type: json, from: userIdentity}
  request: {type: json, from: requestParameters}
  response: {type: json, from: responseElements}
extra_columns: rescue # every other key is kept in `rescued`
query: SELECT *, CAST(event_time AS DATE) AS day FROM source
output:
  url: lake/cloudtrail/
  format: parquet
  partition_by: [day]
# With the output on S3, this registers the table and each new day in Glue:
# catalog: {database: audit, table: cloudtrail}
