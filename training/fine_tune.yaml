# Your own classes and no others. Nothing holds the model to what it knew, so it learns your pictures sooner.
#   yolov14 train --recipe training/fine_tune.yaml --data data.yaml
classes: data
epochs: 50
lr: 0.005
stem: 0.5
boost: 2
distil: 0
features: 0
