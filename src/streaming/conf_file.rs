//! Reads the XML configuration files of `-conf`, in the format of Hadoop's `*-site.xml` files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use roxmltree::{Document, Node, ParsingOptions};

use crate::util::error::fault;

/// A `<property>` element.
pub struct Property {
    pub name: String,
    /// `None` if the value is missing or empty. Such a property does not override an earlier value.
    pub value: Option<String>,
    /// Whether later files cannot override the value. `-D` still can.
    pub is_final: bool,
}

/// Returns the properties of the file at `path`, in document order.
pub fn read_properties(path: &Path) -> Result<Vec<Property>> {
    let properties = fs::read_to_string(path).map_err(Into::into).and_then(|xml| parse_properties(&xml));
    properties.with_context(|| format!("cannot read the -conf file {}", path.display()))
}

fn parse_properties(xml: &str) -> Result<Vec<Property>> {
    let document = Document::parse_with_options(xml, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })?;
    let mut properties = Vec::new();
    for element in document.descendants() {
        match element.tag_name().name() {
            "property" => properties.extend(parse_property(element)),
            "include" => {
                let line_number = document.text_pos_at(element.range().start).row;
                let message = format!("line {line_number} has an XInclude element, which is not supported");
                bail!(fault(message, "remove it, and name the included file in another -conf"));
            }
            _ => {}
        }
    }
    Ok(properties)
}

/// Returns `None` for a property without a name, which Hadoop ignores.
fn parse_property(element: Node) -> Option<Property> {
    Some(Property {
        name: get_field(element, "name")?.trim().to_owned(),
        value: get_field(element, "value"),
        is_final: get_field(element, "final").is_some_and(|text| text == "true"),
    })
}

/// The text of the child element `field_name` of `property`, or else the attribute of that name.
fn get_field(property: Node, field_name: &str) -> Option<String> {
    let children = property.children().filter(|child| child.tag_name().name() == field_name);
    let last_text = children.map(collect_text).rfind(|text| !text.is_empty());
    last_text.or_else(|| property.attribute(field_name).map(String::from))
}

/// Concatenates the text nodes of `element`, which comments may separate.
fn collect_text(element: Node) -> String {
    element.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
}
