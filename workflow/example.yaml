# The files that example.py writes. Copy this for a study of your own.
chromosomes: [6, 7]
genotypes: cohort.chr{chrom}.bed
references: ref.chr{chrom}.bed
labels: labels.tsv
ancestries:
  AFR: [AFR]
  EUR: [EUR]
  EAS: [EAS]
map: GRCh37
pheno: traits.tsv
traits: [carrier]
batches: 2
options:
  infer: [--exclude, hidden.txt]
