# The nodes to scrape. Prometheus notices a change. To make it from Slurm's:
#   sinfo -hNo %N | sort -u | sed 's/.*/- targets: ["&"]/' >rooflined.nodes.yml
- targets: [localhost]
