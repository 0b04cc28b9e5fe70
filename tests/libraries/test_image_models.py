"""The models of timm and torchvision, forward and backward, from the same weights as in PyTorch.

A few run by default. `make test-images` sets IMAGE_MODELS=all, for one of every family.
"""

import os
import warnings

import numpy
import pytest

from libraries.workers import assert_agree

EVERYTHING = os.environ.get("IMAGE_MODELS") == "all"
# With a batch of one, PyTorch's batch_norm misreads a gradient that comes from a transposition.
BATCH = 2
TOLERANCES = {"float32": 1e-3, "float64": 1e-7}

# Each model is a name, then the side of its input unless that is 64, then options of its builder.
# The few that run by default are starred.
TIMM = """
beit_base_patch16_224,img_size=64,depth=2 eca_botnext26ts_256,img_size=64 eca_halonext26ts,256
lambda_resnet26t *test_byobnet cait_xxs24_224,img_size=64,depth=2 coat_tiny,img_size=64
convit_tiny,img_size=64 convmixer_768_32 *test_convnext cpubone_nano crossvit_tiny_240,240
csatv2,256 cs3darknet_s cspnext_tiny davit_tiny deepseek_vit_412m,112,depth=2 densenetblur121d
deit_tiny_distilled_patch16_224,img_size=64 dla46x_c dpn48b edgenext_xx_small efficientformer_l1,224
efficientformerv2_s0,img_size=64 *test_efficientnet_evos efficientvim_m1,224 efficientvit_b0
efficientvit_m0,224 emo_1m *eva02_tiny_patch14_224,56,img_size=56,depth=2 fasternet_t0 fastvit_t8
focalnet_tiny_srf gcvit_xxtiny,224 gemma4_vit_167m,96,depth=2 ghostnet_050 hardcorenas_a hgnetv2_b0
hiera_tiny_224,224 sam2_hiera_tiny,224 hrnet_w18_small iformer_t,224 inception_next_atto
inception_resnet_v2,96 inception_v3,96 inception_v4,96 lcnetv2_small levit_128s,224 lowformer_b0
*test_mambaout maxvit_pico_rw_256,img_size=64 poolformerv2_s12 gmlp_ti16_224,img_size=64
mobilenetv4_conv_small_035 mobilenetv5_base mobilevit_xxs mvitv2_tiny,224 nasnetalarge
naflexvit_base_patch16_map,depth=2 nest_tiny,img_size=64 nextvit_small *test_nfnet pnasnet5large
pit_ti_224,img_size=64 pvt_v2_b0 qwen3_vit_88m,depth=2 rdnet_tiny regnety_002 repghostnet_050
repvit_m0_9 res2net50_14w_8s resnest14d *test_resnet resnetv2_18 rexnet_100 selecsls42
legacy_seresnet18 sequencer2d_s shvit_s1 skresnet18 starnet_s050 swiftformer_xs tinynext_t
swin_tiny_patch4_window7_224,img_size=64 swinv2_tiny_window8_256,img_size=64 tiny_vit_5m_224
swinv2_cr_tiny_224,img_size=64 tnt_s_patch16_224,img_size=64 tresnet_m twins_svt_small vgg11_bn
visformer_tiny,img_size=64 *test_vit,img_size=64 vit_tiny_r_s16_p8_224,224,depth=2 legacy_xception
*test_vit_relpos,img_size=64 samvit_base_patch16_224,img_size=64,depth=3 vitamin_small_224,224
volo_d1_224,img_size=64 ese_vovnet19b_slim_dw xception41 xcit_nano_12_p16_224
"""
TORCHVISION = """
alexnet convnext_tiny densenet121 efficientnet_b0 efficientnet_v2_s googlenet,init_weights=False
inception_v3,96,init_weights=False maxvit_t,224 mnasnet0_5 mobilenet_v2 mobilenet_v3_small
regnet_y_400mf *resnet18 resnext50_32x4d *shufflenet_v2_x0_5 *squeezenet1_1 swin_t swin_v2_t
vgg11_bn vit_b_32,image_size=64 quantized_resnet18 raft_small,128 fcn_resnet50,weights_backbone=None
deeplabv3_mobilenet_v3_large,weights_backbone=None *lraspp_mobilenet_v3_large,weights_backbone=None
"""
VIDEO = {
    "r3d_18": (4, 32),
    "mc3_18": (4, 32),
    "r2plus1d_18": (4, 32),
    "s3d": (13, 224),
    "swin3d_t": (4, 32),
    "*small_mvit": (4, 32),
}
SMALL = {"min_size": 64, "max_size": 64}
TWO_STAGES = SMALL | {
    "rpn_post_nms_top_n_train": 8,
    "rpn_post_nms_top_n_test": 8,
    "box_batch_size_per_image": 8,
    "box_detections_per_img": 3,
}
DETECTORS = {
    "*fasterrcnn_mobilenet_v3_large_320_fpn": TWO_STAGES,
    "fasterrcnn_resnet50_fpn_v2": TWO_STAGES,
    "maskrcnn_resnet50_fpn": TWO_STAGES,
    "keypointrcnn_resnet50_fpn": TWO_STAGES,
    "retinanet_resnet50_fpn": SMALL,
    "fcos_resnet50_fpn": SMALL,
    "ssd300_vgg16": {},
    "ssdlite320_mobilenet_v3_large": {},
}


def chosen(entries):
    return [entry.lstrip("*") for entry in entries if EVERYTHING or entry.startswith("*")]


def parse(entry):
    name, *words = entry.split(",")
    side = int(words.pop(0)) if words and words[0].isdigit() else 64
    return name, side, eval(f"dict({','.join(words)})")


def assert_near(ours, theirs, tolerance):
    """Errors are relative to a tensor's size, or to its group's if it is only rounding noise."""
    assert ours.keys() == theirs.keys()
    for group, arrays in theirs.items():
        assert ours[group].keys() == arrays.keys(), group
        sizes = {key: float(numpy.abs(each).max(initial=0)) for key, each in arrays.items()}
        floor = 1e-3 * max(sizes.values(), default=0)
        assert floor > 0 or group == "buffers", f"the {group} are all zero"
        for key, expected in arrays.items():
            allowed = tolerance * max(sizes[key], floor)
            assert_agree(ours[group][key], expected, allowed, f"{group}[{key}]")


def check(both, *model):
    """In float32, an input of relu or max that is within rounding of its kink changes a gradient by
    a step. Gradients that differ there must agree in float64, and far more closely."""
    ours, theirs = both("image_models.run", *model)
    gradients = [{"gradients": each.pop("gradients")} for each in (ours, theirs)]
    assert_near(ours, theirs, TOLERANCES["float32"])
    try:
        assert_near(*gradients, TOLERANCES["float32"])
    except AssertionError:
        assert_near(*both("image_models.run", *model, dtype="float64"), TOLERANCES["float64"])
        warnings.warn(f"the gradients of {model[1]} agree in float64 only", stacklevel=1)


@pytest.mark.parametrize("entry", chosen(TIMM.split()))
def test_timm(both, entry):
    name, side, options = parse(entry)
    check(both, "timm", name, (BATCH, 3, side, side), options)


@pytest.mark.parametrize("entry", chosen(TORCHVISION.split()))
def test_torchvision(both, entry):
    name, side, options = parse(entry)
    check(both, "torchvision", name, (BATCH, 3, side, side), options)


@pytest.mark.parametrize("name", chosen(VIDEO))
def test_video(both, name):
    frames, side = VIDEO.get(name) or VIDEO[f"*{name}"]
    check(both, "torchvision", name, (BATCH, 3, frames, side, side), {})


@pytest.mark.parametrize("name", chosen(DETECTORS))
def test_detection(both, name):
    options = DETECTORS.get(name, DETECTORS.get(f"*{name}"))
    assert_near(*both("image_models.detect", name, options), TOLERANCES["float64"])


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_convnext", "test_vit"])
def test_timm_features_in_training(both, name):
    options = {"features_only": True, "drop_path_rate": 0.3}
    options |= {"img_size": 32} if name == "test_vit" else {}
    results = both("image_models.run", "timm", name, (3, 3, 32, 32), options, True, "float64")
    assert_near(*results, TOLERANCES["float64"])


def test_no_family_of_timm_is_left_out(both):
    names = {parse(entry.lstrip("*"))[0] for entry in TIMM.split()}
    assert both.ours("image_models.timm_families", names) == []


def test_box_operations(both):
    assert_agree(*both("image_models.box_operations"), 1e-5)
