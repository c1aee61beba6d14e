package io.pindown.cli.internal.output;

import com.google.common.xml.XmlEscapers;

/** Builds a small XML document, in which every value stays text. */
public final class Xml {
  private final StringBuilder text =
      new StringBuilder("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");

  /** Opens an element. The attributes are names and values in turn. */
  public void open(String name, Object... attributes) {
    start(name, attributes);
    text.append(">\n");
  }

  public void close(String name) {
    text.append("</").append(name).append(">\n");
  }

  /** Writes an element that holds only text, which may be empty. */
  public void leaf(String name, String content, Object... attributes) {
    start(name, attributes);
    text.append('>').append(XmlEscapers.xmlContentEscaper().escape(content));
    close(name);
  }

  private void start(String name, Object... attributes) {
    text.append('<').append(name);
    for (int i = 0; i < attributes.length; i += 2) {
      String value = XmlEscapers.xmlAttributeEscaper().escape(attributes[i + 1].toString());
      text.append(' ').append(attributes[i]).append("=\"").append(value).append('"');
    }
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
