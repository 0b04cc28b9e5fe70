"""Transforms, constraints, and the registries that lead from one to the other."""

import pickle

import torch

import glasstorch
from both import for_each_word, same_as_pytorch
from distribution_table import Maker, assert_close, attempt

TRANSFORMS = """
    AbsTransform() AffineTransform(1,-2) AffineTransform(real(3),real(3),event_dim=1) ExpTransform()
    AffineTransform(0,2.5,event_dim=2) SigmoidTransform() SoftplusTransform() TanhTransform()
    SoftmaxTransform() StickBreakingTransform() CorrCholeskyTransform() LowerCholeskyTransform()
    PositiveDefiniteTransform() ReshapeTransform((3,3),(9,)) identity_transform
    CumulativeDistributionTransform(Normal(real(3),1+pos())) IndependentTransform(ExpTransform(),2)
    ComposeTransform([ExpTransform(),PowerTransform(real(3))],cache_size=1)
    ComposeTransform([AffineTransform(1,2),StickBreakingTransform(),ExpTransform().inv])
    ComposeTransform([CorrCholeskyTransform(),ReshapeTransform((3,3),(9,)),TanhTransform()])
    CatTransform([ExpTransform(),TanhTransform()],-1,[1,2]) StackTransform([TanhTransform()]*3,1)
    CatTransform([AffineTransform(0,2,1),ExpTransform()],-1,[2,1])
    CatTransform([AffineTransform(0,2,1),ExpTransform()])
"""
FACTS = """
    t(x) t.inv(t(x)) t.log_abs_det_jacobian(x,t(x)) t.inv.log_abs_det_jacobian(t(x),x) t.bijective
    t.sign t.event_dim t.domain.event_dim t.codomain.event_dim repr(t) t==t t==t.inv t.inv.inv==t
    t.forward_shape(x.shape) t.inverse_shape(t(x).shape) t.inv.forward_shape(t(x).shape)
    t.codomain.check(t(x)) type(t.inv.domain).__name__ t.with_cache(1)(x)
"""
CONSTRAINTS = """
    boolean one_hot nonnegative_integer positive_integer real real_vector positive nonnegative
    simplex unit_interval lower_triangular lower_cholesky corr_cholesky square symmetric
    positive_definite positive_semidefinite integer_interval(0,1) greater_than(const(0,1))
    greater_than_eq(1) less_than(1) interval(-1,const(0.5,2)) half_open_interval(0,1) multinomial(1)
    dependent independent(constraints.simplex,1) cat([constraints.positive,constraints.real],-1)
    stack([constraints.unit_interval,constraints.positive],-2) dependent(event_dim=1)
    MixtureSameFamilyConstraint(constraints.greater_than(const(0,0.7)))
"""


def compare(expression, facts, x):
    def observe(make):
        t, value = make(expression), make(x)
        for fact in facts.split():
            found = attempt(lambda fact=fact: make(fact, t=t, x=value))
            yield fact, make.with_gradients(found) if hasattr(found, "requires_grad") else found

    for (fact, ours), (_, theirs) in zip(
        observe(Maker(glasstorch)), observe(Maker(torch)), strict=True
    ):
        assert_close(ours, theirs, 1e-9, fact)


@for_each_word("transform", TRANSFORMS)
def test_transform(transform):
    compare(transform, FACTS, "real(2,3,3)")


@for_each_word("constraint", CONSTRAINTS)
def test_constraint(constraint):
    facts = "repr(t) t.is_discrete t.event_dim constraints.is_dependent(t) t.check(x[:2])"
    facts += "".join(f" t.check(x[{index}])" for index in range(5))
    matrices = "[[1,0],[0,1]],[[2,3],[3,2]],[[1,0],[.6,.8]],[[.5,.5],[0,1]],[[-1,nan],[inf,2]]"
    compare(f"constraints.{constraint}", facts, f"const({matrices})")
    facts = "biject_to(t)(x) transform_to(t)(x) repr(biject_to(t)) t.check(transform_to(t)(x))"
    compare(f"constraints.{constraint}", facts, "real(3,2,2)")


@for_each_word("constraint", "positive_definite positive_semidefinite")
def test_an_asymmetric_matrix_does_not_hide_an_indefinite_one(constraint):
    matrices = "const([[1,0],[0,1]],[[2,3],[3,2]],[[1,0],[1,1]])"
    verdicts = Maker(glasstorch)(f"constraints.{constraint}.check({matrices})")
    assert verdicts.tolist() == [True, False, False]


def test_errors():
    facts = """
        ExpTransform(2) ReshapeTransform((2,),(3,)) ReshapeTransform((2,),(2,)).forward_shape((3,))
        CorrCholeskyTransform().forward_shape((4,)) CorrCholeskyTransform().inverse_shape((4,3))
        SoftmaxTransform().forward_shape(()) IndependentTransform(t,2)(x) CatTransform([t,t])(x)
        StackTransform([t])(x) CatTransform([t],0,[1,2]) Transform()(x)
        constraints.real_vector.check(x[0]) biject_to.register(int,print)
    """
    compare("ExpTransform()", facts, "real(3)")


@same_as_pytorch
def test_caches_equality_and_subclasses(torch):
    d = torch.distributions
    tanh, x = d.TanhTransform(cache_size=1), torch.tensor([30.0])
    y = tanh(x)
    yield (
        tanh(x) is y,
        tanh.inv(y) is x,
        tanh.inv is tanh.inv,
        tanh.inv.inv is tanh,
        tanh.inv(y + 0),
    )
    yield (
        tanh.with_cache(1) is tanh,
        tanh.with_cache(0).inv(y),
        pickle.loads(pickle.dumps(tanh)) == tanh,
    )
    chain = d.ComposeTransform([d.AffineTransform(0, 2), d.TanhTransform()]).with_cache()
    yield chain.inv(chain(x)) is x, chain.inv.inv is chain
    yield [d.AffineTransform(0, x) == d.AffineTransform(0, other) for other in (x + 0, x + 1)]

    class Cube(d.Transform):
        domain = codomain = d.constraints.real
        bijective, sign = True, 1

        def __init__(self):
            super().__init__(cache_size=1)

        def _call(self, x):
            return x**3

        def log_abs_det_jacobian(self, x, y):
            return (3 * x * x).log()

    cubed = d.TransformedDistribution(d.Normal(torch.zeros(3), 1), [Cube()])
    yield cubed.log_prob(cubed.rsample()), attempt(cubed.log_prob, x), Cube() == Cube()
    registry = d.constraint_registry.ConstraintRegistry()
    registry.register(d.constraints.real)(lambda constraint: Cube())
    yield registry(d.constraints.real)(x)
