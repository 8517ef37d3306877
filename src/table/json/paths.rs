//! [`JsonPaths`]: finds the values of dotted paths in a line, with a complete JSON parser.

use jiter::{Jiter, JiterResult, Peek};

use crate::text::Text;

/// A name with more dots is matched only as a single key. This bounds the size and the depth of [`JsonPaths`].
const MAX_DOT_COUNT: usize = 32;
const ROOT_INDEX: usize = 0;

/// The location of a value in its line.
#[derive(Clone, Copy)]
pub struct ValueSpan {
    pub start: usize,
    pub end: usize,
    pub role: ValueRole,
}

/// What the path of a value implies.
#[derive(Clone, Copy, Default)]
pub struct ValueRole {
    /// The index of the name that equals the path.
    pub field_index: Option<usize>,
    /// Whether the path is a proper prefix of a name, so that an object at this path must be searched.
    pub is_path_prefix: bool,
}

/// A parser that also accepts `NaN` and `Infinity`, which Python writes.
pub fn create_parser(json: &[u8]) -> Jiter<'_> {
    Jiter::new(json).with_allow_inf_nan()
}

/// The names to extract. Each dot in a name either separates the keys of nested objects or is part of a key, so
/// `a.b` matches both `{"a": {"b": 1}}` and `{"a.b": 1}`.
#[derive(Clone)]
pub struct JsonPaths {
    nodes: Vec<PathNode>,
}

/// A name, or a prefix of one that ends before a dot.
#[derive(Clone, Default)]
struct PathNode {
    path: String,
    /// The index of the name that equals `path`.
    field_index: Option<usize>,
    /// The keys that matter in an object at `path`.
    edges: Vec<PathEdge>,
}

#[derive(Clone, PartialEq)]
struct PathEdge {
    key: String,
    node_index: usize,
}

impl JsonPaths {
    /// `names` must be distinct.
    pub fn new(names: &[String]) -> Self {
        let mut paths = Self { nodes: vec![PathNode::default()] };
        for (field_index, name) in names.iter().enumerate() {
            let node_index = paths.insert_name(name);
            paths.nodes[node_index].field_index = Some(field_index);
        }
        paths
    }

    /// Adds a node for each prefix of `name`, with an edge from each shorter prefix. Returns the last node's index.
    fn insert_name(&mut self, name: &str) -> usize {
        let mut prefix_ends: Vec<usize> = name.match_indices('.').map(|(offset, _)| offset).collect();
        if prefix_ends.len() > MAX_DOT_COUNT {
            prefix_ends.clear();
        }
        prefix_ends.push(name.len());
        let mut ancestor_indices = vec![ROOT_INDEX];
        let mut node_index = ROOT_INDEX;
        for prefix_end in prefix_ends {
            node_index = self.find_or_insert_node(&name[..prefix_end]);
            for &ancestor_index in &ancestor_indices {
                let ancestor = &mut self.nodes[ancestor_index];
                let key_start = if ancestor_index == ROOT_INDEX { 0 } else { ancestor.path.len() + 1 };
                let edge = PathEdge { key: name[key_start..prefix_end].into(), node_index };
                if !ancestor.edges.contains(&edge) {
                    ancestor.edges.push(edge);
                }
            }
            ancestor_indices.push(node_index);
        }
        node_index
    }

    fn find_or_insert_node(&mut self, path: &str) -> usize {
        let existing_index = (ROOT_INDEX + 1..self.nodes.len()).find(|&index| self.nodes[index].path == path);
        existing_index.unwrap_or_else(|| {
            self.nodes.push(PathNode { path: path.into(), ..PathNode::default() });
            self.nodes.len() - 1
        })
    }

    /// Sets the element of `is_present` for each name that occurs in `line`, even with the value `null`.
    pub fn find_present(&self, line: Text, is_present: &mut [bool]) {
        let mut spans = Vec::new();
        // An invalid line is reported when it is scanned.
        _ = self.find_values(&line, &mut spans);
        for field_index in spans.iter().filter_map(|span| span.role.field_index) {
            is_present[field_index] = true;
        }
    }

    /// Validates `line`, and replaces `spans` with its values. An object that is searched is listed as its members,
    /// and after them as itself only if it is a field.
    pub(super) fn find_values(&self, line: &[u8], spans: &mut Vec<ValueSpan>) -> JiterResult<()> {
        spans.clear();
        let mut parser = create_parser(line);
        self.search_object(&self.nodes[ROOT_INDEX], &mut parser, spans)?;
        parser.finish()
    }

    fn search_object(&self, node: &PathNode, parser: &mut Jiter, spans: &mut Vec<ValueSpan>) -> JiterResult<()> {
        let mut next_key = parser.next_object()?;
        while let Some(key) = next_key {
            let child = node.edges.iter().find(|edge| edge.key == key).map(|edge| &self.nodes[edge.node_index]);
            self.search_value(child, parser, spans)?;
            next_key = parser.next_key()?;
        }
        Ok(())
    }

    fn search_value(&self, node: Option<&PathNode>, parser: &mut Jiter, spans: &mut Vec<ValueSpan>) -> JiterResult<()> {
        let get_role =
            |node: &PathNode| ValueRole { field_index: node.field_index, is_path_prefix: !node.edges.is_empty() };
        let role = node.map(get_role).unwrap_or_default();
        let first_byte = parser.peek()?;
        let start = parser.current_index();
        let searched_node = node.filter(|_| role.is_path_prefix && first_byte == Peek::Object);
        match searched_node {
            Some(node) => self.search_object(node, parser, spans)?,
            None => parser.known_skip(first_byte)?,
        }
        if searched_node.is_none() || role.field_index.is_some() {
            spans.push(ValueSpan { start, end: parser.current_index(), role });
        }
        Ok(())
    }
}
