# Teaches the published weights the rendered views and the game stylisation, from a few hundred COCO pictures.
#   yolov14 train --recipe training/warm_start.yaml --data coco_train
epochs: 54
size: 320
batch: 8
warm_up: 1
stem: 10
# The model has seen these pictures, so upright ones are left to the teacher, and rendered ones to their labels.
pinhole_labels: 0
other_views: 0.05
game: 0.7
game_in_views: 0
policy: 0
fisheye: 0.17
panorama: 0.13
aerial: 0.12
bev: 0.01
ground: 0.01
barrel: 0.01
