//! Finds the values that differ between two definitions of a tool.

use std::{cell::OnceCell, ops::Range};

use itertools::{EitherOrBoth, Itertools};

use super::{
    Edit, Path,
    lists::{self, Pairing},
    path::Step,
};
use crate::{
    Label,
    json::{Text, Value},
    rules::{numbers::Numbers, schema::Place},
};

/// Lining up a list reads all that is in it, so lists inside more lists than this are compared by position.
const DEEPEST_LINED_UP: usize = 8;

pub(crate) fn edits<'a>(old: &Value<'a>, new: &Value<'a>) -> Vec<Edit<'a>> {
    let mut walk = Walk { edits: Vec::new() };
    let root = Frame { parent: None, place: Place::Tool, lists: 0, path: OnceCell::new() };
    walk.compare(&root, Some(old), Some(new));
    walk.edits
}

/// A place that the walk has reached. Most hold no edit, so its path is made only when asked for.
struct Frame<'f, 'a> {
    parent: Option<(&'f Frame<'f, 'a>, Turn<'f, 'a>)>,
    place: Place,
    lists: usize,
    path: OnceCell<Path<'a>>,
}

enum Turn<'f, 'a> {
    Member(&'f Text<'a>),
    Item(usize),
}

impl<'f, 'a> Frame<'f, 'a> {
    fn child(&'f self, turn: Turn<'f, 'a>) -> Self {
        let (place, lists) = match turn {
            Turn::Member(key) => (self.place.member(key.escaped()), self.lists),
            Turn::Item(_) => (self.place.item(), self.lists + 1),
        };
        Self { parent: Some((self, turn)), place, lists, path: OnceCell::new() }
    }

    fn path(&self) -> &Path<'a> {
        self.path.get_or_init(|| match &self.parent {
            None => Path::default(),
            Some((parent, Turn::Member(key))) => parent.path().then(Step::Key((*key).clone())),
            Some((parent, Turn::Item(_))) if parent.place == Place::Set => parent.path().then(Step::Item),
            Some((parent, Turn::Item(index))) => parent.path().then(Step::Index(*index)),
        })
    }
}

struct Walk<'a> {
    edits: Vec<Edit<'a>>,
}

impl<'a> Walk<'a> {
    fn compare(&mut self, frame: &Frame<'_, 'a>, old: Option<&Value<'a>>, new: Option<&Value<'a>>) {
        match (old, new) {
            (Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) => self.objects(frame, old, new),
            (Some(Value::Array(old)), Some(Value::Array(new))) => self.lists(frame, old, new),
            _ if old == new => {}
            _ => self.push(frame, old, new),
        }
    }

    fn push(&mut self, frame: &Frame<'_, 'a>, old: Option<&Value<'a>>, new: Option<&Value<'a>>) {
        let mut edit = Edit::new(frame.path().clone(), old.cloned(), new.cloned());
        let only_numbers = old.zip(new).is_some_and(|(old, new)| Numbers::Only.and_values(old, new) == Numbers::Only);
        edit.labels.set(Label::NumbersOnly, only_numbers);
        self.edits.push(edit);
    }

    fn objects(&mut self, frame: &Frame<'_, 'a>, old: &Value<'a>, new: &Value<'a>) {
        let (Value::Object(old_members), Value::Object(new_members)) = (old, new) else { return };
        for pair in old_members.iter().merge_join_by(new_members, |old, new| old.0.cmp(&new.0)) {
            let (EitherOrBoth::Both((key, _), _) | EitherOrBoth::Left((key, _)) | EitherOrBoth::Right((key, _))) = pair;
            let (before, after) = pair.map_any(|old| &old.1, |new| &new.1).left_and_right();
            let first = self.edits.len();
            let empty = frame.place.stand_in(key.escaped(), before.xor(after));
            self.compare(&frame.child(Turn::Member(key)), before.or(empty), after.or(empty));
            if first < self.edits.len() {
                frame.place.label(key.escaped(), [old, new], &mut self.edits[first..]);
            }
        }
    }

    fn lists(&mut self, frame: &Frame<'_, 'a>, old: &[Value<'a>], new: &[Value<'a>]) {
        let Pairing { pairs, reordered } = if frame.lists < DEEPEST_LINED_UP {
            lists::line_up(old, new, frame.place != Place::Set)
        } else {
            by_position(0..old.len(), 0..new.len())
        };
        for (before, after) in pairs.into_iter().map(EitherOrBoth::left_and_right) {
            let item = frame.child(Turn::Item(after.or(before).unwrap_or_default()));
            let first = self.edits.len();
            self.compare(&item, before.map(|index| &old[index]), after.map(|index| &new[index]));
            if let (None, Some(edit)) = (after, self.edits.get_mut(first)) {
                edit.labels |= frame.place.labels_for_lost_item();
            }
        }
        if reordered {
            let [old, new] = [old, new].map(|items| Some(Value::Array(items.to_vec())));
            let mut edit = Edit::new(frame.path().clone(), old, new);
            edit.labels.set(Label::OrderOnly, true);
            self.edits.push(edit);
        }
    }
}

fn by_position(old: Range<usize>, new: Range<usize>) -> Pairing {
    Pairing { pairs: old.zip_longest(new).collect(), reordered: false }
}
