# CSV to Parquet, partitioned by two columns.
source:
  url: landing/
columns:
  id: int
  first_name: string
  last_name: string
  dob: date
  gender: string
  salary: int
  note: string
output:
  url: lake/people/
  format: parquet
  partition_by: [gender, salary]
