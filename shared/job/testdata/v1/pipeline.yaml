source: {url: s3://bucket/in/}
columns: {id: int, note: string}
max_rejects: 1
output: {url: s3://bucket/lake/t/, format: csv, compression: none, delimiter: ";", partition_by: [id]}
