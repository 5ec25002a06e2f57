# Makes a Parquet copy to query.
source:
  url: people.csv
output:
  url: lake/people/
  format: parquet
