def clean(text):
    return text.replace("202-555-0143", "[PHONE]")


def broken(text):
    return text
