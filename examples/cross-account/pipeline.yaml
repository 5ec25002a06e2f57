# Reads one account's bucket and writes another's, from a third. Each role trusts the caller only
# with its external ID.
name: orders
source:
  url: s3://partner-exports/orders/
  role_arn: arn:aws:iam::111111111111:role/sluice-reader
  external_id: orders-from-partner
columns:
  order_id: string
  placed_at: timestamp
  amount: decimal(10,2)
query: SELECT *, CAST(placed_at AS DATE) AS day FROM source
output:
  url: s3://analytics-lake/orders/
  format: parquet
  partition_by: [day]
  role_arn: arn:aws:iam::222222222222:role/sluice-writer
  external_id: orders-to-lake
deploy:
  account: "333333333333"
  region: us-east-1
