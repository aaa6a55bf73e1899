"""Text with a few pieces cut out or typed in, for property tests of parsers."""

from hypothesis import strategies as st


@st.composite
def damaged(draw, texts):
    text = draw(st.sampled_from(sorted(texts)))
    for _ in range(draw(st.integers(0, 4))):
        at, cut = draw(st.integers(0, len(text))), draw(st.integers(0, 50))
        text = text[:at] + draw(st.text('0159.,;:/-e \t\n"#=[]()nZ', max_size=5)) + text[at + cut :]
    return text
