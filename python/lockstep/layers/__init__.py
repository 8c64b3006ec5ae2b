"""Layers, with the names, keywords and defaults of Keras 3."""

from ._functions import Average, GlobalAveragePooling1D, GlobalMaxPooling1D, Identity, Lambda, LeakyReLU, Maximum, Permute, RandomFlip, ReLU, Resizing, Softmax, Subtract, ZeroPadding2D, average
from ._input import Input, InputLayer
from ._layer import Layer
from ._linear import Conv2D, Conv2DTranspose, CosineClassifier, Dense, DepthwiseConv2D, Embedding, MultiHeadAttention, SeparableConv2D
from ._normalization import BatchNormalization, Dropout, GroupNormalization, LayerNormalization, Normalization, StochasticDepth
from ._shaping import Activation, Add, AveragePooling2D, Concatenate, Flatten, GeM, GlobalAveragePooling2D, GlobalMaxPooling2D, MaxPooling2D, Multiply, Rescaling, Reshape, UpSampling2D, add, concatenate, multiply

MaxPool2D = MaxPooling2D
AvgPool2D = AveragePooling2D
GlobalAvgPool2D = GlobalAveragePooling2D
GlobalMaxPool2D = GlobalMaxPooling2D

__all__ = [
    "Activation",
    "Add",
    "Average",
    "AveragePooling2D",
    "AvgPool2D",
    "BatchNormalization",
    "Concatenate",
    "Conv2D",
    "Conv2DTranspose",
    "CosineClassifier",
    "Dense",
    "DepthwiseConv2D",
    "Dropout",
    "Embedding",
    "Flatten",
    "GeM",
    "GlobalAveragePooling1D",
    "GlobalAveragePooling2D",
    "GlobalAvgPool2D",
    "GlobalMaxPool2D",
    "GlobalMaxPooling1D",
    "GlobalMaxPooling2D",
    "GroupNormalization",
    "Identity",
    "Input",
    "InputLayer",
    "Lambda",
    "Layer",
    "LayerNormalization",
    "LeakyReLU",
    "MaxPool2D",
    "MaxPooling2D",
    "Maximum",
    "MultiHeadAttention",
    "Multiply",
    "Normalization",
    "Permute",
    "RandomFlip",
    "ReLU",
    "Rescaling",
    "Reshape",
    "Resizing",
    "SeparableConv2D",
    "Softmax",
    "StochasticDepth",
    "Subtract",
    "UpSampling2D",
    "ZeroPadding2D",
    "add",
    "average",
    "concatenate",
    "multiply",
]
