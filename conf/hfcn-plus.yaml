# H-FCN beyond its paper: steadier across scanners, and quicker. See every value with: hfcn train --config hfcn-plus --print_config
method: hfcn-plus
