"""Text with a few pieces cut out or typed in, for property tests of parsers."""

from hypothesis import strategies as st


@st.composite
def damaged(draw, texts):
    """One of `texts`, with up to four pieces replaced by characters that mean something to a parser."""
    text = draw(st.sampled_from(sorted(texts)))
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(text)))
        cut = draw(st.integers(0, 50))
        typed = draw(st.text('0159.,;:/-e \t\n"#=[]()nZ', max_size=5))
        text = text[:at] + typed + text[at + cut :]
    return text
