"""The constants that decide a frame's verdict. A bundle stores its own, since its alarm limits were set under them."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from flumecast.frozen import Frozen

Share = Annotated[float, Field(gt=0, lt=1)]


class Rules(Frozen):
    """Values are in a channel's standard deviations, unless a field says otherwise."""

    # Reading earlier samples. Both are shares of the memory's bridge.
    same_time: Share  # a sample this near a wanted time is that time's value
    near_enough: Share  # and one this near serves if none can be interpolated

    # One channel by itself.
    most_spike_steps: PositiveFloat  # samples more than this many usual steps apart are not tested for spikes
    fewest_stuck_samples: PositiveFloat  # in the stuck time, or a repeated value is taken for chance
    spikes_are_brief: bool = False  # a jump from values that were out of reach already is no spike: it disagrees
    near_zero: NonNegativeFloat = 0  # of a channel's r.m.s. reading; a quiet one under it disagrees, and is not stuck

    # Spikes that only a window shows, in a bundle that has their limits.
    spike_blur: PositiveFloat = 0.05  # a variance that joins every input's, for predicting it from the others
    spike_standing_out: PositiveFloat = 3  # times the r.m.s. miss of the rest of its window, and of its lag
    spiked_share: Share = 0.06  # of a window; with more, the samples are at fault in some other way
    spiked_channel_share: Share = 0.25  # of one channel's window, likewise

    # Channels against each other.
    residual_floor: NonNegativeFloat  # joins the deviation of what the other channels predict
    largest_residual: PositiveFloat  # one sample's residual counts for no more than this
    largest_term: PositiveFloat  # nor does anything else that is averaged
    fewest_samples: PositiveInt  # a settling time with fewer has no variance
    samples_a_window: PositiveInt  # a feed with fewer in a settling time counts for less
    filled_window: Share  # of the settling time, before a variance is believed
    least_variance: PositiveFloat  # stands in for that of a channel that does not move at all
    channels_a_suspect: PositiveInt  # one channel in this many may be set aside
    most_suspects: NonNegativeInt  # and no more than this
    most_rejected: Share  # of the channels received; past it the flow is at fault, not the probes

    # The flow as a whole.
    signature_channels: PositiveInt  # the first so many make the signature
    signature_floor: PositiveFloat  # joins each variance before its logarithm
    recognition: PositiveFloat  # settling times over which conditions are compared
    tail_freedom: PositiveFloat  # the degrees of freedom of a condition's Student-t likelihood
    slowest: PositiveFloat  # free-stream speeds, over the training speed, that can be rescaled
    fastest: PositiveFloat

    # The rig as a whole. A bundle without its signs has no use for most of these.
    rig_watch: PositiveFloat = 6  # settling times over which the signs are averaged
    least_rig_watch: PositiveFloat = 1  # and before which they are not believed
    most_imputed: Share = 0.1  # of a frame's inputs, for its signs to count
    noticed_share: Share = 0.7  # of a sign's limit, from which the uncertainty starts to answer to it
    doubted_variance: PositiveFloat = 0.3  # added to the usual mean square error, from which a frame is degraded
    following_ramp: PositiveFloat = 0.3  # a speed is followed in full from its limit and this share of it
    widest_speed_limit: PositiveFloat = 0.08  # in its logarithm: a speed that is less well known is never followed
    speed_limit_deviations: PositiveFloat = 2  # the speed's limit, in standard errors of a speed that is followed
    far_rate: NonNegativeFloat = 0  # a feed this many times slower than the model, and too slow for it, is degraded
    far_fast_rate: NonNegativeFloat = 0  # and one this many times faster, until its history is filled. 0: never

    input_margin: NonNegativeFloat = 0.05  # of a known input's range, by which it may lie outside it

    # Conditions that are numbers. Deviations are those of the estimated number.
    between_deviations: PositiveFloat = 1.5  # from every recorded condition, for one in between to be taken
    beyond_deviations: PositiveFloat = 2.5  # outside the recorded range, for the frame to be out of range
    departure_share: NonNegativeFloat = 0.25  # of the moments' distance from their curve, which may lie along it too

    surviving_share: Share  # of `l1`'s modes, in each round


# What a newly trained model stores. Changing these leaves stored models as they are.
RULES = Rules(
    same_time=0.004,  # rounded timestamps must not cost an interpolation
    near_enough=0.03,  # jitter at the edge of a gap must not cost the input
    most_spike_steps=4,  # over a longer time the flow itself can jump
    fewest_stuck_samples=3,  # two equal samples are common on a coarse instrument
    spikes_are_brief=True,  # a channel in too small a unit jumps at every sample
    near_zero=0.15,  # one in too large a unit is quiet, and reads a tenth or less
    spike_blur=0.05,  # or a regular flow would be predicted so sharply that another speed passed for spikes
    spike_standing_out=3,  # in another flow, the whole window fits badly
    spiked_share=0.06,  # three times what a poor ADV gives
    spiked_channel_share=0.25,  # a lasting fault is for the other tests
    residual_floor=0.15,  # or a laminar flow, whose channels predict each other exactly, would tolerate nothing
    largest_residual=6.0,  # a fault lasts; a burst in the flow, however violent, must not count as one
    largest_term=1000.0,  # keeps sums finite, whatever arrives
    fewest_samples=6,  # fewer can lie close together by chance
    samples_a_window=16,  # so that a few slow samples cannot fill the window
    filled_window=0.9,  # part of a period can be quiet in a healthy flow
    least_variance=1e-6,  # far below any live channel's, and no division by zero
    channels_a_suspect=4,  # most must remain, to judge the rest by
    most_suspects=3,  # each one lengthens the model's window by a settling time
    most_rejected=0.5,  # most probes do not fail at once
    signature_channels=32,  # a recording has too few independent windows for a larger covariance
    signature_floor=0.01,  # a quiet channel must not swamp the signature
    recognition=8,  # neighbouring conditions of a chaotic flow look alike for periods on end
    tail_freedom=4,  # heavy tails, so that bursts count less
    slowest=0.25,  # the memory's span grows as its inverse
    fastest=4.0,  # further off, a flow is unlikely to keep its form
    rig_watch=6,  # nine periods of a chaotic flow give its speed to about 1%
    least_rig_watch=1,  # part of a period says nothing of means
    most_imputed=0.1,  # a dead channel or a few spikes; more would pass for a smooth, quiet flow
    noticed_share=0.7,  # a healthy rig seldom gets further
    doubted_variance=0.3,  # an error 14% larger
    following_ramp=0.3,  # so that the field does not flicker at the limit
    widest_speed_limit=0.08,  # past it, a lively spell would pass for a faster flow
    speed_limit_deviations=2,  # it is less well known there than at the training speed, where the limit is three
    far_rate=4,  # a lost sample or two is no other rate
    far_fast_rate=200,  # few probes outrun PIV so far, and times in a larger unit mostly do
    input_margin=0.05,  # a recording seldom holds the very limits of a command
    between_deviations=1.5,  # a wrong choice costs a few percent, and only with a quarter of a step besides
    beyond_deviations=2.5,  # a false alarm costs more
    departure_share=0.25,  # about what a faulty probe or another speed gave
    surviving_share=0.85,  # shrinking gently finds more of the true modes
)
