# A small H-FCN on standardised tissues. See every value with: hfcn train --config hfcn-plus --print_config
method: hfcn-plus
