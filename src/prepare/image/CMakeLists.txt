sortie_layer(image USES job aws)
